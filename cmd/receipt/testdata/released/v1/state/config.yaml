labels: {team: example}
reveal_env: ["GO*"]
watch: ["${home}/notes"]
on_error: refuse
nested: run
