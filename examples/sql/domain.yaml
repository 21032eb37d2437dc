# An eighth domain. A world uses it by naming this file as its `domain`.
name: sql
prompt: prompt.jinja
language: sql
# An action that matches `reads` in full changes nothing. Every other action is a write.
reads: (?is)select\s[^;]*;?
# A read in which `volatile` is found gives a new answer each time.
volatile: (?i)random\(|'now'|current_(date|time)
