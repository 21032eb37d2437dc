version: 1
name: pantry
prompt: pantry.jinja
reads: count .*
