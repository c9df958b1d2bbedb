_type: https://in-toto.io/Statement/v1
subject: [{name: sandbox_profile, digest: {sha256: "HASH"}}]
predicateType: urn:sandbox-receipt:probe:v1
predicate:
  sandbox_profile_hash: sha256:HASH
  sandbox: SANDBOX
  user: {uid: 1000}
  started: "2026-03-02T12:00:00Z"
  labels: {a: b}
  verdict: no-leak
  trials:
    - {action: read, target: /a, place: /b, origin: o, required: true, expected: blocked, inside: ENOENT, control: ok, result: blocked, by: mounts, detail: d}
    - {expected: allowed, result: allowed}
    - {expected: scratch, result: inconclusive, required: false}
