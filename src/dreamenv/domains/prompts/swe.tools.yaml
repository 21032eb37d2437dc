domain: swe
tools:
  - name: run_shell_command
    description: Run a bash command in the repository's root. Returns its output, then "Exit code N" unless N is 0.
    inputSchema:
      type: object
      properties:
        command: {type: string}
        is_background: {type: boolean}
      required: [command]
  - name: read_file
    description: Return a file's text, or `limit` lines of it after skipping `offset` lines.
    inputSchema:
      type: object
      properties:
        file_path: {type: string}
        offset: {type: integer, minimum: 0}
        limit: {type: integer, minimum: 1}
      required: [file_path]
      additionalProperties: false
    annotations: {readOnlyHint: true}
  - name: write_file
    description: Create or replace a file, and any folders it needs. Returns "Wrote PATH".
    inputSchema:
      type: object
      properties:
        file_path: {type: string}
        content: {type: string}
      required: [file_path, content]
      additionalProperties: false
  - name: edit
    description: Replace text that occurs once in a file, or everywhere with `replace_all`. Returns "Edited PATH".
    inputSchema:
      type: object
      properties:
        file_path: {type: string}
        old_string: {type: string, minLength: 1}
        new_string: {type: string}
        replace_all: {type: boolean}
      required: [file_path, old_string, new_string]
      additionalProperties: false
  - name: list_directory
    description: List a folder, a name a line. Folders end in a slash.
    inputSchema:
      type: object
      properties:
        path: {type: string}
      additionalProperties: false
    annotations: {readOnlyHint: true}
  - name: glob
    description: List the files that match a pattern such as **/*.py. Ignored folders are skipped.
    inputSchema:
      type: object
      properties:
        pattern: {type: string, minLength: 1}
        path: {type: string}
      required: [pattern]
      additionalProperties: false
    annotations: {readOnlyHint: true}
  - name: grep_search
    description: Find lines that match a regular expression, as PATH:LINE:TEXT. Ignored and binary files are skipped.
    inputSchema:
      type: object
      properties:
        pattern: {type: string}
        path: {type: string}
        glob: {type: string, minLength: 1}
      required: [pattern]
      additionalProperties: false
    annotations: {readOnlyHint: true}
