package seal

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/profiles"
)

// WindowWarning says that the seal may take a window its GPU, where the graphics mode alone would not. It is "" if not.
func (s Seal) WindowWarning(profile profiles.Profile, env environ.List) string {
	mode, _ := profile.GraphicsMode()
	hasDisplay := env.Get("DISPLAY") != "" || env.Get("WAYLAND_DISPLAY") != ""
	switch {
	case mode != "auto" || !hasDisplay || len(s.Denied) == 0:
		return ""
	case slices.ContainsFunc(s.Denied, s.root.DrivesDisplay):
		return "the seal denies the GPU that draws the display's windows, " +
			"so a window may not open, or may be drawn by the CPU"
	case slices.ContainsFunc(s.root.SealableNodes(), s.root.DrivesDisplay):
		return ""
	}
	return "the GPU that draws the display's windows may be among those that the seal denies"
}

// MPIWarning says that sealed ranks break MPI's shared memory. It is "" under torchrun, or with a cure in place.
func (s Seal) MPIWarning(env environ.List) string {
	isCure := func(entry string) bool {
		forOpenMPI := strings.HasPrefix(entry, "OMPI_MCA_") && strings.Contains(entry, "single_copy")
		return forOpenMPI || strings.HasPrefix(entry, "UCX_TLS=")
	}
	if len(s.Denied) == 0 || env.Has("LOCAL_RANK") || slices.ContainsFunc(env, isCure) {
		return ""
	}
	return "sealed ranks cannot read each other's memory, as MPI's shared-memory transfers do; for Open MPI set " +
		"OMPI_MCA_btl_vader_single_copy_mechanism=none, and for UCX set UCX_TLS=^cma UCX_POSIX_USE_PROC_LINK=n"
}
