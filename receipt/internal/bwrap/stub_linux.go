package bwrap

import (
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// The stub is a static program of two instructions: a system call and a
// breakpoint, at which it starts. Its addresses suit any page size.
const (
	stubText       = 0x400000
	stubHeaders    = 64 + 2*56
	stubCall       = stubText + stubHeaders
	stubEntry      = stubCall + uintptr(len(syscallCode))
	stubBuffer     = 0x500000
	stubBufferSize = 64 << 10
)

// These are as in elf(5). Package debug/elf would add its tables to the start of
// every wrapped command.
type (
	elfHeader struct {
		Ident                                                [16]byte
		Type, Machine                                        uint16
		Version                                              uint32
		Entry, Phoff, Shoff                                  uint64
		Flags                                                uint32
		Ehsize, Phentsize, Phnum, Shentsize, Shnum, Shstrndx uint16
	}
	elfSegment struct {
		Type, Flags                                uint32
		Offset, Vaddr, Paddr, Filesz, Memsz, Align uint64
	}
)

func stubProgram() ([]byte, error) {
	const (
		class64, littleEndian, version = 2, 1, 1
		executable, load               = 2, 1
		readExecute, readWrite         = 5, 6

		code = syscallCode + breakpointCode
		size = uint64(stubHeaders + len(code))
	)
	program, err := binary.Append(nil, binary.LittleEndian, struct {
		Header     elfHeader
		Text, Data elfSegment
	}{
		elfHeader{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', class64, littleEndian, version}, Type: executable, Machine: elfMachine,
			Version: version, Entry: uint64(stubEntry), Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 2,
		},
		elfSegment{Type: load, Flags: readExecute, Vaddr: stubText, Filesz: size, Memsz: size},
		elfSegment{Type: load, Flags: readWrite, Vaddr: stubBuffer, Memsz: stubBufferSize},
	})
	return append(program, code...), err
}

// stubFile returns a memfd that holds the stub.
func stubFile() (int, error) {
	program, err := stubProgram()
	if err != nil {
		return -1, err
	}
	fd, err := unix.MemfdCreate("receipt-probe", unix.MFD_CLOEXEC|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // Before Linux 6.3, every memfd is executable.
		fd, err = unix.MemfdCreate("receipt-probe", unix.MFD_CLOEXEC)
	}
	if err != nil {
		return -1, fmt.Errorf("the probe needs an executable memfd, which vm.memfd_noexec=2 forbids: %w", err)
	}
	if _, err := unix.Write(fd, program); err != nil {
		unix.Close(fd)
		return -1, fmt.Errorf("filling a memfd: %w", err)
	}
	return fd, nil
}
