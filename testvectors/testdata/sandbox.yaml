version: 1
caller: root
namespaces: {cgroup: try, ipc: private, net: shared, pid: private, user: try, uts: private}
flags: [die-with-parent, new-session]
capabilities: [CAP_CHOWN, CAP_KILL]
seccomp: ["sha256:HEX"]
cwd: /w
chdir: true
descriptors: [{kind: file, mode: read, path: /f}]
env: {TZ: UTC}
sealed_env: {A: SEAL}
seal_key: ID32
uid: 1
gid: 1
hostname: box
exec_label: a
file_label: b
lock_files: [/l]
pidns: "pid:[1]"
userns: "user:[1]"
userns2: "user:[2]"
filesystem:
  - {op: bind, source: /a, dest: /a, absent: true}
  - {op: overlay, lower: [/l], source: /u, work: /k, dest: /o, missing: true}
  - {op: ro-overlay, lower: [/l, /m], dest: /o}
  - {op: tmpfs, dest: /t, perms: "0755", size: "1"}
  - {op: file, dest: /f, perms: "0600", data: SEAL}
  - {op: symlink, dest: /s, target: t}
  - {op: proc, dest: /proc}
