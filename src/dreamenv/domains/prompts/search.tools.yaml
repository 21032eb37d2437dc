domain: search
tools:
  - name: web_search
    description: Search the web with one query or several.
    inputSchema:
      type: object
      properties:
        query: {type: string}
        queries: {type: array, items: {type: string}}
      anyOf: [{required: [query]}, {required: [queries]}]
    annotations: {readOnlyHint: true}
  - name: web_extractor
    description: Fetch a page as Markdown.
    inputSchema:
      type: object
      properties:
        url: {type: string}
      required: [url]
    annotations: {readOnlyHint: true}
  - name: dict_memory
    description: Keep notes by key. Operations are add and update (with dict), retrieve and remove (with key_list), retrieve_all and remove_all.
    inputSchema:
      type: object
      properties:
        operation: {type: string}
        dict: {type: object}
        key_list: {type: array, items: {type: string}}
