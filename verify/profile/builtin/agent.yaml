# What `receipt run --preset agent` gives: the host read-only, less credential stores and daemons' sockets.
# It trusts no key: give one with --key, or add it to a copy with `receipt profile trust`.
version: 1
fail_on: medium  # which refuses a readable .env, and variables named like secrets
allow_findings: [host-root-readable, network-shared]
not_covered: [what the command did on the network]
rules:
  namespaces: [ipc, pid, user, uts]  # add net to require --no-network
  require: [new-session, die-with-parent, disable-userns]
  capabilities: []
  readable: [/]
  writable: ["${workspace}"]  # and what you give with --rw
  hidden:
    - <credential stores>
  read_only_if_present:
    - ${workspace}/.git
    - <agent settings>
  from_edition_2:  # older receipts lack the facts
    masked: [/dev, /proc, /run, /tmp]
    readable: ["/run/*resolv.conf", "/run/*/*resolv.conf", "/run/*/*/*resolv.conf"]  # where /etc/resolv.conf may lead
    hidden: [stores]
    pinned: [stores]
    read_only_if_present: ["${workspace}/.gitmodules"]
