package seccomp

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/bpf"
)

func (d *diagram) has(s set, input example) bool {
	for s > all {
		n := d.nodes[s]
		if s = n.zero; input[n.bit/32]>>(31-n.bit%32)&1 != 0 {
			s = n.one
		}
	}
	return s == all
}

func ret(result uint32) instruction  { return instruction{code: returnConstant, k: result} }
func load(offset uint32) instruction { return instruction{code: loadData, k: offset} }

func programOf(in ...instruction) []byte { return encode(in) }

// refusing returns a program that refuses a call if all of some pairs of offset and value hold.
func refusing(result uint32, pairs ...uint32) []byte {
	var program []instruction
	for i := 0; i < len(pairs); i += 2 {
		program = append(program, load(pairs[i]), instruction{code: ifEqual, k: pairs[i+1], jf: uint8(len(pairs) - i - 1)})
	}
	return encode(append(program, ret(result), ret(allow)))
}

func TestDefaultNeverChanges(t *testing.T) {
	if got := fmt.Sprintf("%x", sha256.Sum256(Default())); got != "31e3adb4aad5ff0196d7e74c5a885a6908327f924390b0fbb122f902c05b68df" {
		t.Errorf("the default filter is now %s, which changes the hash of every sandbox that has it", got)
	}
}

func TestDefaultRefusesItsCallsAndNoOthers(t *testing.T) {
	for _, m := range [][2]string{{"x86_64", "6.12.0"}, {"x86_64", "4.18.0-553.el8"}, {"i686", "2.6.72"}, {"aarch64", "6.1"}} {
		s, bare := NewStack(m[0], m[1], [][]byte{Default()}), NewStack(m[0], m[1], nil)
		for _, name := range Names() {
			want := Allowed
			absent, _ := bare.Decide(name)
			if absent == Refused || slices.Contains(DefaultCalls(), name) || slices.Contains([]string{"clock_settime64", "stime", "vm86old"}, name) {
				want = Refused
			}
			if got, why := s.Decide(name); got != want {
				t.Errorf("%s on %s: got %d (%s), want %d", name, m, got, why, want)
			}
		}
	}
}

func TestDefaultIsFarFromTheBudget(t *testing.T) {
	for _, name := range DefaultCalls() {
		u, _ := useOf(name)
		for _, r := range u.routes(amd64, i386, x32, arm64, arm32) {
			d := newDiagram()
			if d.interpret(decode(Default()), r); maxWork-d.budget > maxWork/100 {
				t.Errorf("%+v takes %d steps", r, maxWork-d.budget)
			}
		}
	}
}

func TestDecide(t *testing.T) {
	const eperm, nr, arch, arg0, arg1 = errno | 1, offsetNumber, offsetArch, offsetArgs, offsetArgs + 8
	noI386, noArm32 := refusing(killProcess, arch, i386.arch), refusing(killProcess, arch, arm32.arch)
	noX32 := programOf(load(nr), instruction{code: ifAnyOf, k: x32Bit, jf: 1}, ret(eperm), ret(allow))
	native := func(programs ...[]byte) [][]byte { return append([][]byte{noI386, noX32}, programs...) }
	onI386 := func(programs ...[]byte) [][]byte {
		return append([][]byte{refusing(eperm, arch, amd64.arch)}, programs...)
	}
	byBit := func(jt, jf uint8) []byte {
		return programOf(load(arg0), instruction{code: ifAnyOf, k: 4, jt: jt, jf: jf}, ret(eperm), ret(allow))
	}
	ipcLow := programOf(load(nr), instruction{code: ifEqual, k: 117, jf: 3}, load(arg0), instruction{code: and, k: 0xffff},
		instruction{code: ifEqual, k: 23, jf: 1}, ret(eperm), ret(allow))
	product := programOf(load(nr), instruction{code: ifEqual, k: 250, jf: 2}, load(arg0), instruction{code: multiply, k: 3}, ret(allow))
	twoArgs := programOf(load(arg0), instruction{code: copyToX}, load(arg1), instruction{code: ifEqual | withX, jf: 1}, ret(eperm), ret(eperm))

	for _, c := range []struct {
		title, machine, name string
		programs             [][]byte
		want                 Verdict
		why                  string
	}{
		{"no filter", "", "keyctl", nil, Allowed, "no filter$"},
		{"no filter on another machine", "riscv64 6.1", "keyctl", nil, Allowed, "no filter$"},
		{"another machine", "riscv64 6.1", "keyctl", [][]byte{programOf(ret(eperm))}, Unknown, "arm64 only"},
		{"a call that the machine lacks", "aarch64 6.1", "iopl", nil, Refused, ""},
		{"a wrong name", "", "KEYCTL", [][]byte{programOf(ret(eperm))}, Unknown, "no such call"},
		{"no program", "", "keyctl", [][]byte{[]byte("a secret")}, Unknown, "beyond"},

		{"all ABIs", "", "keyctl", native(refusing(eperm, nr, 250)), Refused, ""},
		{"another call", "", "add_key", native(refusing(eperm, nr, 250)), Allowed, "through$"},
		{"i386 left out", "", "keyctl", [][]byte{noX32, refusing(eperm, nr, 250)}, Allowed, "on i386$"},
		{"x32 left out", "", "keyctl", [][]byte{noI386, refusing(eperm, nr, 250)}, Allowed, "on x32$"},
		{"x32's own number", "", "ptrace", [][]byte{noI386, refusing(eperm, nr, 101), refusing(eperm, nr, x32Bit|101)}, Allowed, "on x32$"},
		{"x32's number without its bit", "x86_64 5.3.18", "ptrace", native(refusing(eperm, nr, 101)), Allowed, "before Linux 5.4$"},
		{"which is gone", "x86_64 5.4.0", "ptrace", native(refusing(eperm, nr, 101)), Refused, ""},
		{"arm32 left out", "aarch64 6.1", "keyctl", [][]byte{refusing(eperm, nr, 219)}, Allowed, "on arm32$"},
		{"arm64 alone", "aarch64 6.1", "keyctl", [][]byte{noArm32, refusing(eperm, nr, 219)}, Refused, ""},
		{"a twin", "", "umount2", onI386(refusing(eperm, nr, 52)), Allowed, "on i386 as umount$"},
		{"by the twin's name", "", "umount", [][]byte{noI386}, Allowed, "through as umount2$"},
		{"socketcall", "", "connect", onI386(refusing(eperm, nr, 362)), Allowed, "as socketcall$"},
		{"socketcall too", "", "connect", onI386(refusing(eperm, nr, 362), refusing(eperm, nr, 102, arg0, 3)), Refused, ""},
		{"ipc with a version", "", "shmget", onI386(refusing(eperm, nr, 395), refusing(eperm, nr, 117, arg0, 23)), Allowed, "as ipc with some arguments$"},
		{"ipc of any version", "", "shmget", onI386(ipcLow), Refused, ""},
		{"clone3", "", "clone:CLONE_NEWUSER", native(refusing(eperm, nr, 56)), Allowed, "as clone3$"},
		{"what no filter sees", "", "uretprobe", [][]byte{programOf(ret(killProcess))}, Allowed, "no filter$"},

		{"one request", "", "ioctl:TIOCSTI", native(refusing(eperm, nr, 16, arg1, 0x5412)), Refused, ""},
		{"is not the whole call", "", "ioctl", native(refusing(eperm, nr, 16, arg1, 0)), Allowed, "with some arguments$"},
		{"high bits", "", "ioctl:TIOCSTI", native(refusing(eperm, nr, 16, arg1, 0x5412, arg1+4, 0)), Allowed, "high bits of argument 2"},
		{"one descriptor", "", "ioctl:TIOCSTI", native(refusing(eperm, nr, 16, arg1, 0x5412, arg0, 0)), Allowed, "some arguments$"},
		{"the instruction pointer", "", "keyctl", [][]byte{refusing(eperm, 12, 0)}, Allowed, "some arguments$"},
		{"half in each filter", "", "keyctl", [][]byte{byBit(0, 1), byBit(1, 0)}, Refused, ""},
		{"the same half twice", "", "keyctl", [][]byte{byBit(0, 1), byBit(0, 1)}, Allowed, "through$"},

		{"log", "", "keyctl", [][]byte{programOf(ret(logged))}, Allowed, "through$"},
		{"trace", "", "keyctl", [][]byte{programOf(ret(trace))}, Allowed, "through$"},
		{"notify", "", "keyctl", [][]byte{programOf(ret(notify))}, Allowed, "through$"},
		{"trap", "", "keyctl", [][]byte{programOf(ret(trap))}, Refused, ""},
		{"error 0", "", "keyctl", [][]byte{programOf(ret(errno))}, Refused, ""},
		{"an undefined action", "", "keyctl", [][]byte{programOf(ret(0x7fd00000))}, Unknown, "beyond"},
		{"allowed later", "", "keyctl", [][]byte{Default(), programOf(ret(allow))}, Refused, ""},
		{"a faked installation", "", "keyctl", [][]byte{refusing(errno, nr, 157), Default()}, Unknown, "beyond"},
		{"faked too late", "", "keyctl", [][]byte{Default(), refusing(errno, nr, 157)}, Refused, ""},
		{"a product", "", "keyctl", native(product), Unknown, "beyond"},
		{"a product beside a refusal", "", "keyctl", [][]byte{product, Default()}, Refused, ""},
		{"too much work", "", "keyctl", [][]byte{twoArgs}, Unknown, "beyond"},
	} {
		machine, release, found := strings.Cut(c.machine, " ")
		if !found {
			machine, release = "x86_64", "6.12.0"
		}
		if got, why := NewStack(machine, release, c.programs).Decide(c.name); got != c.want || !regexp.MustCompile(c.why).MatchString(why) {
			t.Errorf("%s: got %d (%s), want %d (%s)", c.title, got, why, c.want, c.why)
		}
	}
}

func TestTablesNameRealCalls(t *testing.T) {
	names := slices.Concat(slices.Concat(twins...), x32Own, multiplexers[0].calls, multiplexers[1].calls)
	for _, g := range slices.Concat(refused, notable) {
		names = append(names, g.calls...)
	}
	for _, u := range uses {
		names = append(names, u.call(), u.also)
	}
	for _, name := range names {
		if name != "" && !Known(name) {
			t.Errorf("%s is no call", name)
		}
	}
	// A call that only a 32-bit ABI has is a twin, a multiplexer, or has nothing like it.
	const alone = "bdflush break ftime gtty idle ipc lock mpx pciconfig_iobase pciconfig_read pciconfig_write prof profil socketcall stty ulimit"
	for _, row := range numbers {
		if row.on[amd64.column] < 0 && !slices.Contains(slices.Concat(twins...), row.name) && !slices.Contains(strings.Fields(alone), row.name) {
			t.Errorf("is %s a twin?", row.name)
		}
	}
}

func TestSummary(t *testing.T) {
	for want, program := range map[string][]byte{
		`^the default, which refuses terminal injection, .*, obsolete calls$`: Default(),
		`^refuses terminal injection, .*, ptrace, .*, IP sockets$`:            programOf(ret(trap)),
		`^refuses no notable kind`:                                            refusing(trap, offsetNumber, 101),
		`unknown$`:                                                            programOf(ret(0x7fd00000)),
	} {
		if got := Summary("x86_64", "6.1", [][]byte{program}); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

// FuzzInterpret holds the sets against another interpreter, which runs one input.
func FuzzInterpret(f *testing.F) {
	f.Add(Default(), uint16(16), []byte("a request"))
	f.Add(refusing(trap, offsetArgs, 1, 8, 2), uint16(0), []byte{})
	for _, code := range []uint16{add, subtract, multiply, divide, or, and, shiftLeft, shiftRight, xor, ifAbove, ifAtLeast, ifAnyOf} {
		f.Add(programOf(load(8), instruction{code: code, k: 3}, instruction{code: ifAbove, k: 9, jf: 1}, instruction{code: returnA}, ret(allow)),
			uint16(1), []byte("01234567\x00\x05\x00\x03"))
	}
	f.Fuzz(func(t *testing.T, data []byte, nr uint16, packet []byte) {
		NewStack("x86_64", "6.1", [][]byte{data, data}).Decide("ioctl:TIOCSTI")
		program := decode(data)
		var other []bpf.Instruction
		for _, in := range program {
			if in.code == loadXLength { // The other would load A. The kernel makes this of it.
				in = instruction{code: loadXConstant, k: dataSize}
			}
			other = append(other, bpf.RawInstruction{Op: in.code, Jt: in.jt, Jf: in.jf, K: in.k}.Disassemble())
		}
		vm, err := bpf.NewVM(other)
		if err != nil {
			return
		}
		// It reads words as a network does.
		packet = append(slices.Clone(packet), make([]byte, dataSize)...)[:dataSize]
		binary.BigEndian.PutUint64(packet, uint64(nr)<<32|uint64(amd64.arch))
		result, err := vm.Run(packet)
		if err != nil {
			return
		}
		var input example
		for i := range input {
			input[i] = binary.BigEndian.Uint32(packet[4*i:])
		}
		d := newDiagram()
		o := d.interpret(program, route{abi: amd64, nr: uint32(nr)})
		action := uint32(result) & actionMask
		runs := slices.Contains([]uint32{allow, logged, trace, notify}, action)
		refuses := slices.Contains([]uint32{killProcess, killThread, trap, errno}, action)
		if !d.has(o.undecided, input) && (d.has(o.runs, input) != runs || runs == refuses) {
			t.Errorf("%x returns %#x for %x", program, result, input)
		}
	})
}
