package cache

import (
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/fnv"
	"io"

	"golang.org/x/sys/unix"
)

// Key is a digest of everything that an answer depends on.
type Key struct{ digest hash.Hash }

// NewKey starts an empty Key.
func NewKey() Key { return Key{fnv.New128a()} }

// Text adds strings, each kept apart from the next.
func (k Key) Text(texts ...string) {
	for _, text := range texts {
		_, _ = io.WriteString(k.digest, text)
		k.digest.Write([]byte{0})
	}
}

// File adds which file is at path and when it last changed, or that none is. The change time
// catches a replacement that keeps the size and the modification time.
func (k Key) File(path string) {
	var status unix.Stat_t
	_ = unix.Stat(path, &status)
	k.Text(path)
	var identity []byte
	for _, field := range []uint64{status.Ino, uint64(status.Size), uint64(status.Mtim.Nano()), uint64(status.Ctim.Nano())} {
		identity = binary.LittleEndian.AppendUint64(identity, field)
	}
	k.digest.Write(identity)
}

// Listing adds the names in a directory with their inode numbers. Sysfs keeps no times, but gives
// a device that is plugged in where another was a new number.
func (k Key) Listing(dir string) {
	k.Text(dir)
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	entries := make([]byte, 2<<10)
	for {
		n, err := unix.ReadDirent(fd, entries)
		if err != nil || n <= 0 {
			return
		}
		k.digest.Write(entries[:n])
	}
}

func (k Key) String() string { return hex.EncodeToString(k.digest.Sum(nil)) }
