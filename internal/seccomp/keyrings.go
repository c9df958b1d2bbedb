package seccomp

// Keyrings returns a filter that refuses the calls for keyrings on x86-64 and arm64, and
// nothing else. Unlike [Default], it is in no hash.
func Keyrings() []byte {
	program := []instruction{{code: loadData, k: offsetArch}}
	for _, abis := range [][]abi{{amd64, x32}, {i386}, {arm64}, {arm32}} {
		var numbers []uint32
		for _, name := range keyringCalls {
			for _, r := range (use{name: name}).routes(abis...) {
				numbers = append(numbers, r.nr)
			}
		}
		program = append(program, instruction{code: ifEqual, k: abis[0].arch, jf: uint8(len(numbers) + 3)}, instruction{code: loadData, k: offsetNumber})
		for i, nr := range numbers {
			program = append(program, instruction{code: ifEqual, k: nr, jt: uint8(len(numbers) - i)})
		}
		program = append(program, instruction{code: returnConstant, k: allow}, instruction{code: returnConstant, k: errno | notPermitted})
	}
	return encode(append(program, instruction{code: returnConstant, k: killProcess}))
}
