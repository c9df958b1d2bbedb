//go:build interop

package main

import (
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

func TestInteropZipTools(t *testing.T) {
	sandboxtest.Program(t, "zip")
	sandboxtest.Program(t, "unzip")
	sandboxtest.AsRoot(t, func(t *testing.T) {
		o := newOffice(t)
		o.signer(`cd desk; unzip -tq q2.zip; unzip -q q2.zip -d audit; unzip -qj q1.zip checkpoint.txt
			unzip -p q2.zip 'receipts/*' | sed -n 3p > run.json
			zip -qr repacked.zip audit
			for name in removed edited added; do cp q2.zip $name.zip; done
			zip -qd removed.zip 'receipts/*'
			unzip -p rewritten.zip 'receipts/*' | sed -n 5p > extra.json; zip -q added.zip extra.json good.yaml
			cp -r audit work; cd work; sed -i 2d receipts/*; zip -q ../edited.zip receipts/*
			chmod -R a+rX ..`)
		o.auditor("run.json", 0, "PASS run.json is authentic")
		o.auditor("audit --since checkpoint.txt", 0, "none of the exported runs is missing")
		o.auditor("repacked.zip", 0, "none of the exported runs is missing")
		o.auditor("removed.zip", 1, "runs 1 to 4 of store")
		o.auditor("edited.zip", 1, "at: run 2 of store")
		o.auditor("added.zip", 1, "added later at: added.zip/extra.json")
	})
}
