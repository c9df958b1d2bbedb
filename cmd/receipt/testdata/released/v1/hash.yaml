version: 1
signers:
  - key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE77G+guYF16DW3wpbu1GrLVt7IwLGIdZ1qIvtp/K07f  # SHA256:GElgpljFLo4tTsspQnrrRE4VzYb3jsQ/IHN2mBzVdEQ
sandbox_profile_hash: sha256:63ade9e82efcbdbbf866d9dd88ad197756861702121c47ce07e20725b92bb8d7
