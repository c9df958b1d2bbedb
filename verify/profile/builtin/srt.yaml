# Anthropic's sandbox runtime (srt), with "allowWrite": ["."] and "denyRead": ["~/.ssh", ".env"].
# It trusts no key: give one with --key, or add it to a copy with `receipt profile trust`.
version: 1
not_covered:
  - srt's domain list, which its proxy applies outside the sandbox
  - srt's seccomp helper, which alone keeps the command from the host's sockets
rules:
  namespaces: [net, pid, user]
  require: [new-session, die-with-parent]
  capabilities: []
  descriptors: [fifo]  # pipes that the caller inherited itself
  readable: [/]
  writable:
    - ${workspace}
    # srt adds these where they exist.
    - /tmp/claude
    - ${home}/.npm/_logs
    - ${home}/.claude/debug
  sockets:
    - /tmp/claude-http-*.sock
    - /tmp/claude-socks-*.sock
    # No mount hides these: see not_covered.
    - <daemon sockets>
  from_edition_2:
    sockets: [watched]  # nor any other that lies in a mounted directory
  hidden:  # one for each of denyRead
    - ${home}/.ssh
    - ${workspace}/.env
  read_only:
    - ${workspace}/.bash_profile
    - ${workspace}/.bashrc
    - ${workspace}/.claude/agents
    - ${workspace}/.claude/commands
    - ${workspace}/.gitconfig
    - ${workspace}/.gitmodules
    - ${workspace}/.idea
    - ${workspace}/.mcp.json
    - ${workspace}/.profile
    - ${workspace}/.ripgreprc
    - ${workspace}/.vscode
    - ${workspace}/.zprofile
    - ${workspace}/.zshrc
  read_only_if_present:
    - ${workspace}/.git/config
    - ${workspace}/.git/hooks
