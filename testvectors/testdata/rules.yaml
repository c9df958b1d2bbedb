version: 1
workspace: {within: [/w], not_within: [/w/x]}
account_home: ignore
outcomes: [exited]
command: {program: [make], args: [[make, test]]}
labels: {a: b}
seccomp: [HEX]
bwrap: [HEX]
variants:
  - name: a
    observation: full
    fail_on: high
    allow_findings: [no-limits]
    rules:
      not_covered: [the proxy]
      namespaces: [net]
      require: [new-session]
      capabilities: [CAP_KILL]
      descriptors: [pipe, /f]
      readable: [/usr]
      writable: ["${workspace}"]
      sockets: [watched, "env:A"]
      devices: [/dev/kvm]
      hidden: [stores]
      read_only: [/a]
      read_only_if_present: [located]
      masked: [/b]
      write_masked: [/c]
      not_created: [/d]
      pinned: [/e]
      from_edition_2: {hidden: [located]}
      env: {allow: ["*"], deny: [A], not_inherited: [B], other: none, values: {TZ: UTC}}
