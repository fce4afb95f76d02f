package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The node that real ffmpeg opens decides whether accel must refuse, and the words of the hint must cure it.
func TestFFmpegOpensAChosenNodeOrIsRefused(t *testing.T) {
	t.Parallel()
	need(t, "cc", "ffmpeg")
	preload := build(t, "video_nodes.so", nil, "cc", "-shared", "-fPIC", "-o", "OUT", "programs/video_nodes.c")
	const radeonNode, igpuNode, arcNode = "/dev/dri/renderD128", "/dev/dri/renderD129", "/dev/dri/renderD130"

	// The Radeon has the first node, so VA-API's default and QSV's differ.
	m := newMachine(t, "laptop", "laptop-graphics", "radeon")
	m.expect("", "sh", "-ec", `cd "$MACHINE"; rm -r sys/class/drm sys/bus/pci/devices/*/drm`)
	m.apply("render", "0000:09:00.0", "renderD128")
	m.apply("render", "0000:00:02.0", "renderD129")
	m.apply("render", "0000:03:00.0", "renderD130")
	m.expect("", strings.Fields("ffmpeg -v error -f lavfi -i testsrc=d=0.1 -c:v mpeg2video in.mpg")...)
	ffmpeg := func(options string) []string {
		return strings.Fields("env LD_PRELOAD=" + preload + " ffmpeg -v error " + options + " -i in.mpg -f null -")
	}
	run := func(profile, options string) outcome {
		return m.run(slices.Concat([]string{"accel", "run", profile}, ffmpeg(options))...)
	}
	hint := regexp.MustCompile(`hint: (add|write) (-\S+ \S+)`)

	for _, options := range []string{
		"-hwaccel vaapi",
		"-hwaccel auto",
		"-hwaccel:v qsv",
		"-hwaccel qsv -hwaccel_device " + arcNode,
		"-init_hw_device vaapi",
		"-init_hw_device vaapi=va:,kernel_driver=i915",
		"-init_hw_device qsv=q",
		"-init_hw_device qsv=q:hw",
		"-hwaccel vaapi -hwaccel_device " + arcNode,
		"-vaapi_device " + arcNode + " -hwaccel vaapi",
		"-init_hw_device vaapi=va:" + arcNode + " -init_hw_device qsv=q@va -hwaccel qsv",
	} {
		opened := strings.TrimSpace(m.run(ffmpeg(options)...).stdout)
		if !slices.Contains([]string{radeonNode, igpuNode, arcNode}, opened) {
			t.Fatalf("%s: by itself, ffmpeg opened %q", options, opened)
		}
		profileOf := map[string]string{radeonNode: "amd", igpuNode: "igpu", arcNode: "arc-only"}
		if got := run(profileOf[opened], options); got.stdout != opened+"\n" {
			t.Errorf("%s: on the GPU of %s, got %+v", options, opened, got)
		}
		if opened == arcNode {
			continue
		}
		refused := run("arc-only", options)
		words := hint.FindStringSubmatch(refused.stderr)
		if refused.status != 125 || !strings.Contains(refused.stderr, "would open "+opened) || words == nil {
			t.Fatalf("%s: ffmpeg opens %s, and got %+v", options, opened, refused)
		}
		cured := words[2]
		if words[1] == "add" {
			cured = options + " " + cured
		}
		if got := run("arc-only", cured); got.stdout != arcNode+"\n" {
			t.Errorf("%s: got %+v", cured, got)
		}
	}

	for _, c := range []struct {
		request, options string
		status           int
		message          string
	}{
		{"cpu", "-hwaccel vaapi", 125, "no chosen device can serve that option"},
		{"arc-only", "-c:v mpeg2_qsv", 125, "add -qsv_device " + arcNode}, // by itself, it needs a real card
		{"igpu", "-vaapi_device " + arcNode, 0, "is told to open " + arcNode},
		{"cpu --graphics off", "-hwaccel vaapi", 0, ""},
	} {
		words := slices.Concat(strings.Fields("accel run "+c.request), ffmpeg(c.options))
		m.expectMessage(c.status, []string{c.message}, words...)
	}
}
