// Package testvectors holds conformance cases for any implementation, as JSON
// files. Its tests generate the files and run this implementation against them.
package testvectors

//go:generate go test -run TestVectorsAreCurrent -update
