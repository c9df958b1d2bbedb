// Package testvectors holds conformance cases for any implementation, as JSON
// files. Its tests run this implementation against them, and generate those that
// are not yet released.
package testvectors

//go:generate go test -run TestVectorsAreCurrent -update
