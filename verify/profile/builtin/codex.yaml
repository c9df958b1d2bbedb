# OpenAI Codex with the network off. It can read all that its user can, credential stores included.
# It trusts no key: give one with --key, or add it to a copy with `receipt profile trust`.
version: 1
not_covered:
  - Codex's seccomp filter, which alone keeps the command from the host's sockets
  - commands that Codex ran outside its sandbox, or with its bundled bwrap
variants:
  - name: workspace
    rules:
      <<: &process
        namespaces: [ipc, net, pid, user]
        require: [new-session, die-with-parent]
        capabilities: []
        descriptors: [fifo]  # pipes that the caller inherited itself
      readable: [/]
      writable: ["${workspace}", /tmp]  # and $TMPDIR, if you set it
      sockets: &daemons  # no mount hides these: see not_covered
        - <daemon sockets>
      from_edition_2: &others
        sockets: [watched]  # nor any other that lies in a mounted directory
      read_only:
        - ${workspace}/.agents
        - ${workspace}/.codex
        - ${workspace}/.git
  - name: trial  # Codex tries bwrap before every command
    command: {program: [/usr/bin/true, /bin/true]}
    rules:
      <<: *process
      readable: [/bin, /etc, /lib, /lib64, /sbin, /usr]
  - name: start  # and once, less isolated, when a session starts
    command: {program: [/bin/true]}
    rules:
      namespaces: [net, user]
      capabilities: []
      descriptors: [fifo]
      readable: [/]
      sockets: *daemons
      from_edition_2: *others
  - name: read-only
    rules:
      <<: *process
      readable: [/]
      sockets: *daemons
      from_edition_2: *others
