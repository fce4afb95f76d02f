package machine

import "github.com/accel/accel/internal/hardware"

// IsWSL reports whether the GPUs are reached through WSL2's node, and so have neither nodes of their own nor addresses.
func (r Root) IsWSL() bool { return r.Exists(hardware.WSLNode) }
