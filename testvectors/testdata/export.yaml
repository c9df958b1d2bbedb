_type: https://in-toto.io/Statement/v1
subject: [{name: README.txt, digest: {sha256: HEX}}]
predicateType: urn:sandbox-receipt:export:v1
predicate:
  created: "2026-03-02T12:00:00Z"
  since: "2026-03-01T00:00:00Z"
  until: "2026-03-02T00:00:00Z"
  runs: [{store_id: ID32, first: "1", last: "20"}]
  others: ["sha256:HEX"]
  store: {id: ID32, log_from: "0", log_to: "2", running: [{store_id: ID32, first: "2", last: "20"}]}
