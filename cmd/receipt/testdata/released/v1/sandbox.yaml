# Learned from 2 receipts. It approves all that the sandbox allowed: review it as you would code.
version: 1
signers:
  - name: local  # SHA256:GElgpljFLo4tTsspQnrrRE4VzYb3jsQ/IHN2mBzVdEQ
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE77G+guYF16DW3wpbu1GrLVt7IwLGIdZ1qIvtp/K07f
logs:  # a receipt needs a proof from one of these
  - name: embedded
    key: |
      -----BEGIN PUBLIC KEY-----
      MCowBQYDK2VwAyEAxQG5v5bz/azI9ZIuVc6oN3wLswEqRWMqhstSZPMlB2Y=
      -----END PUBLIC KEY-----
variants:
  - name: "true"
    sandbox:
      caller: user
      namespaces: {cgroup: try, ipc: private, net: private, pid: private, user: private, uts: private}
      flags: [die-with-parent, new-session]
      filesystem:  # in order: a later mount covers an earlier one
        - --ro-bind / /
        - --dev /dev
        - --proc /proc
        - --tmpfs ${home}/.ssh
      cwd: ${workspace}
      env:
        HOME: ${home}
        LANG: C.UTF-8
        PATH: /opt/bin:/usr/bin
      # These look like secrets, and may have any value.
      any_value_env: [TOKEN]
      other_env: bookkeeping  # terminal, login and CI variables may come and go; no others
  - name: sh
    sandbox:
      caller: user
      namespaces: {cgroup: try, ipc: private, net: private, pid: private, user: private, uts: private}
      flags: [die-with-parent, disable-userns, new-session]
      filesystem:  # in order: a later mount covers an earlier one
        - --dev /dev
        - --proc /proc
        - --remount-ro /proc
        - --ro-bind /etc /etc
        - --bind ${workspace} ${workspace}
        - --ro-bind ${workspace}/.git ${workspace}/.git
        - --ro-bind /opt /opt
        - --tmpfs /tmp
        - --ro-bind /usr /usr
        - --symlink usr/bin /bin
        - --symlink usr/lib /lib
        - --symlink usr/lib64 /lib64
        - --symlink usr/sbin /sbin
        - --dir /tmp/home
        - --remount-ro /
      chdir: ${workspace}
      env:
        HOME: /tmp/home
        LANG: C.UTF-8
        PATH: /opt/bin:/usr/bin:/usr/local/bin:/bin
      other_env: bookkeeping  # terminal, login and CI variables may come and go; no others
# Until this file is edited, `receipt profile learn` may replace it: 9ab7e8d83a20
