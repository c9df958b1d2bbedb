# Learned from 3 receipts. It approves all that the sandbox allowed: review it as you would code.
version: 1
signers:
  - name: local  # SHA256:GElgpljFLo4tTsspQnrrRE4VzYb3jsQ/IHN2mBzVdEQ
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE77G+guYF16DW3wpbu1GrLVt7IwLGIdZ1qIvtp/K07f
variants:
  - name: "true"
    rules:
      namespaces: [cgroup, ipc, net, pid, user, uts]  # must be private
      require: [new-session, die-with-parent]
      capabilities: []  # the most that may remain
      # All that the sandbox may be given of the host. A list that is left out is empty.
      readable: [/]
      hidden: ["${home}/.ssh"]
      read_only: [/proc/sys]
      env:
        allow: [HOME, LANG, PATH, TOKEN]
        other: bookkeeping  # terminal, login and CI variables may come and go
  - name: sh
    rules:
      namespaces: [cgroup, ipc, net, pid, user, uts]  # must be private
      require: [new-session, die-with-parent, disable-userns, clearenv]
      capabilities: []  # the most that may remain
      # All that the sandbox may be given of the host. A list that is left out is empty.
      readable: [/etc, /opt, /usr]
      writable: ["${workspace}"]
      read_only: [/proc/sys]
      read_only_if_present: ["${workspace}/.git"]
      env:
        allow: [HOME, LANG, PATH]
# Until this file is edited, `receipt profile learn` may replace it: 095c3cb18428
