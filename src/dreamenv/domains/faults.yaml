# What each kind of fault says where the world's recordings hold nothing better. A domain takes the kinds listed for it.
# Under a kind, the first pattern found in the action gives the words. {program} is a shell command's first word.
# A lost reply uses the words of a time-out, so that an agent cannot tell the two apart.
tools:
  error:
    ^web_extractor: "Failed to fetch the page: 502 Bad Gateway"
    ^(read_file|write_file|edit|list_directory|glob|grep_search)\b: "EIO: i/o error"
    "": 503 Service Unavailable. The service is temporarily unable to handle the request.
  rate_limit:
    "": 429 Too Many Requests. Rate limit exceeded; try again shortly.
  timeout:
    "": The request timed out after 30 seconds.
  expired:
    ^web_extractor: "Failed to fetch the page: 403 Forbidden. The session has expired."
    ^(read_file|write_file|edit|list_directory|glob|grep_search)\b: "EACCES: permission denied"
    "": 401 Unauthorized. The access token has expired.
  disk_full:
    "": "ENOSPC: no space left on device"
  partial:
    "": temporarily unavailable
shell:
  error:
    ^curl\b: "curl: (56) Recv failure: Connection reset by peer"
    ^git (push|pull|fetch|clone)\b: "fatal: the remote end hung up unexpectedly"
    ^(sudo )?apt(-get)? : "E: Could not get lock /var/lib/dpkg/lock-frontend"
    "": "{program}: Input/output error"
  rate_limit:
    ^curl\b: "curl: (22) The requested URL returned error: 429"
    ^git (push|pull|fetch|clone)\b: "error: RPC failed; HTTP 429 curl 22 The requested URL returned error: 429"
    "": "bash: fork: retry: Resource temporarily unavailable"
  timeout:
    ^curl\b: "curl: (28) Operation timed out after 30001 milliseconds with 0 bytes received"
    "": "{program}: Connection timed out"
  expired:
    ^curl\b: "curl: (22) The requested URL returned error: 401"
    ^git (push|pull|fetch|clone)\b: "fatal: Authentication failed"
    "": "{program}: Permission denied"
  disk_full:
    ^(echo|printf)\b: "bash: {program}: write error: No space left on device"
    "": "{program}: write error: No space left on device"
  partial:
    ^rm\b: "rm: cannot remove '{item}': Device or resource busy"
    ^mkdir\b: "mkdir: cannot create directory '{item}': Input/output error"
    "": "touch: cannot touch '{item}': Input/output error"
web:
  error: {"": Something went wrong. Please try again.}
  rate_limit: {"": Too many requests. Wait a moment and try again.}
  timeout: {"": The server took too long to respond.}
  expired: {"": Your session has expired.}
  dialog: {"": We use cookies to improve your experience.}
  load_failure: {"": The connection was reset. ERR_CONNECTION_RESET}
os:
  error: {"": The operation could not be completed.}
  timeout: {"": The application is not responding.}
  expired: {"": You do not have the permissions necessary to do this.}
  disk_full: {"": There is not enough space on the disk.}
  dialog: {"": Software updates are available for this computer.}
android:
  error: {"": Something went wrong. Try again.}
  rate_limit: {"": Too many attempts. Try again later.}
  timeout: {"": The app isn't responding.}
  expired: {"": This app no longer has permission to do that.}
  disk_full: {"": Storage space is running out. Free up space and try again.}
  dialog: {"": A system update is ready to install.}
