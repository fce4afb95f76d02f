package test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	rejectedFlag = "--accel-failed"
	noNVIDIA     = "--env=NVIDIA_VISIBLE_DEVICES=void"
	renderGroup  = 993
)

func nvidiaUUID(serial int) string {
	return fmt.Sprintf("GPU-%08x-0000-0000-0000-000000000000", serial)
}

// containerHost is a machine whose render nodes belong to a group. The part "cdi" is a spec for NVIDIA's cards.
func containerHost(t *testing.T, parts string) *machine {
	needRoot(t)
	names := strings.Fields(parts)
	m := newMachine(t, slices.DeleteFunc(slices.Clone(names), func(part string) bool { return part == "cdi" })...)
	if slices.Contains(names, "nvidia") {
		m.write("etc/OpenCL/vendors/nvidia.icd", "$MACHINE/lib/libnvidia-opencl.so.1\n")
	}
	if slices.Contains(names, "cdi") {
		spec := "cdiVersion: 0.5.0\nkind: nvidia.com/gpu\ndevices:\n"
		for i, minor := range []int{2, 0, 3, 1} {
			spec += fmt.Sprintf("- name: %s\n", nvidiaUUID(11+i))
			spec += fmt.Sprintf("  containerEdits: {deviceNodes: [{path: /dev/nvidia%d}]}\n", minor)
		}
		m.write("var/run/cdi/nvidia.yaml", spec+"containerEdits: {deviceNodes: [{path: /dev/nvidiactl}]}\n")
	}
	nodes, _ := filepath.Glob(m.path("dev/dri/*"))
	for _, node := range nodes {
		m.check(os.Chown(node, 0, renderGroup))
		m.check(os.Chmod(node, 0o660))
	}
	return m
}

// flagsFor is the command for "[NAME=VALUE]... ENGINE ARGUMENT...".
func flagsFor(line string) []string {
	words := strings.Fields(line)
	engine := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	return slices.Concat([]string{"env"}, words[:engine], []string{"accel", "env", "--format"}, words[engine:])
}

func TestContainerFlags(t *testing.T) {
	t.Parallel()
	const (
		second = "--device=/dev/dri/renderD129 --group-add=993 "
		byBus  = " --env=CUDA_DEVICE_ORDER=PCI_BUS_ID"
		wsl    = "--device=/dev/dxg --volume=/usr/lib/wsl:/usr/lib/wsl:ro "
	)
	first, slice := nvidiaUUID(11), strings.Replace(nvidiaUUID(16), "GPU", "MIG", 1)
	for i, c := range []struct{ parts, line, want string }{
		{"laptop", "docker cpu", noNVIDIA},
		{"laptop cpu-drivers", "docker all --except igpu", second + noNVIDIA},
		{"laptop", "ZE_AFFINITY_MASK=1 podman gpu", second + noNVIDIA},
		{"laptop", "docker --backend opencl --require fp64-any arc-only A=1,b=2", second + "--env=A=1,b=2 " +
			"--env=OverrideDefaultFP64Settings=1 --env=IGC_EnableDPEmulation=1 --env=NEO_FP64_EMULATION=1 " +
			"--env=ONEAPI_DEVICE_SELECTOR=opencl:gpu " + noNVIDIA},
		{"max", "docker gpu:2,3", second + noNVIDIA + " --env=ZE_FLAT_DEVICE_HIERARCHY=FLAT"},
		{
			"nvidia", "docker nvidia:0",
			`--gpus="device=` + first + `" --env=NVIDIA_VISIBLE_DEVICES=` + first + byBus,
		},
		{
			"nvidia cdi", "docker nvidia:0 NVIDIA_VISIBLE_DEVICES=all",
			"--device=nvidia.com/gpu=" + first + " " + noNVIDIA + byBus,
		},
		{
			"nvidia mig cdi", "docker nvidia:1",
			`--gpus="device=` + slice + `" --env=NVIDIA_VISIBLE_DEVICES=` + slice + byBus,
		},
		{
			"nvidia nvidia-graphics", "docker nvidia:0",
			`--gpus="device=` + first + `" --env=NVIDIA_VISIBLE_DEVICES=` + first + byBus +
				" --env=NVIDIA_DRIVER_CAPABILITIES=all",
		},
		{
			"nvidia nvidia-graphics", "docker --graphics off nvidia:0",
			`--gpus="device=` + first + `" --env=NVIDIA_VISIBLE_DEVICES=` + first + byBus,
		},
		{
			"nvidia", "docker --graphics strict nvidia:0 NVIDIA_DRIVER_CAPABILITIES=graphics",
			`--gpus="device=` + first + `" --env=NVIDIA_DRIVER_CAPABILITIES=graphics ` +
				"--env=NVIDIA_VISIBLE_DEVICES=" + first + byBus,
		},
		{"laptop wsl", "docker cpu", noNVIDIA},
		{
			"laptop newer-driver wsl", "docker arc-only",
			wsl + noNVIDIA + " --env=CUDA_VISIBLE_DEVICES=-2 --env=ROCR_VISIBLE_DEVICES=-2 " +
				"--env=ZE_ENABLE_PCI_ID_DEVICE_ORDER=1 --env=ZE_AFFINITY_MASK=1",
		},
		{
			"nvidia laptop wsl", "docker nvidia:0",
			"--gpus=all --env=NVIDIA_VISIBLE_DEVICES=all --env=CUDA_VISIBLE_DEVICES=" + first +
				" --env=ROCR_VISIBLE_DEVICES=-2 --env=ZE_AFFINITY_MASK=-2",
		},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			containerHost(t, c.parts).expect(strings.ReplaceAll(c.want, " ", "\n"), flagsFor(c.line)...)
		})
	}
}

func TestContainerRefusals(t *testing.T) {
	t.Parallel()
	for i, c := range []struct{ parts, line, want string }{
		{"laptop", "docker nvidia", `no device matches "nvidia"`},
		{"laptop", "docker", `expected "<PROFILE>"`},
		{"laptop", "podman --no-such-flag gpu", "unknown flag"},
		{"laptop", "dokcer gpu", "must be one of"},
		{"laptop", "docker gpu IMAGE", "takes no COMMAND"},
		{"laptop", "docker --near-cpus gpu", "CPU affinity"},
		{"laptop", "docker gpu A=*", "unquoted word"},
		{"laptop", "apptainer gpu A=$HOME", "unquoted word"},
		{"laptop", "apptainer --graphics strict gpu", "obey no mask"},
		{"max", "docker gpu:1", "IMAGE accel run PROFILE"},
		{"max", "ZE_AFFINITY_MASK=1 docker gpu", "a tile"},
		{"max", "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE ZE_AFFINITY_MASK=0.1 podman gpu", "a tile"},
		{"max", "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE LOCAL_RANK=1 podman --per-rank --tiles gpu", "a tile"},
		{"nvidia", "podman nvidia:0", "nvidia-ctk cdi generate"},
		{"nvidia mig cdi", "podman nvidia:0", "names nvidia.com/gpu=MIG-"},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			got := containerHost(t, c.parts).expectMessage(125, []string{c.want}, flagsFor(c.line)...)
			if got.stdout != rejectedFlag+"\n" {
				t.Errorf("printed %q", got.stdout)
			}
		})
	}
	m := newMachine(t)
	for _, value := range []string{"x --privileged", "x\n--privileged", "x\t--privileged"} {
		got := m.expectMessage(125, []string{"unquoted word"}, "accel", "env", "--format", "docker", "cpu", "A="+value)
		if got.stdout != rejectedFlag+"\n" {
			t.Errorf("%q gave %+v", value, got)
		}
	}
}

func TestOnlyACDISpecThatNamesTheCardCounts(t *testing.T) {
	t.Parallel()
	m, uuid := containerHost(t, "nvidia"), nvidiaUUID(11)
	spec := func(kind, name string) string { return `{"kind":"` + kind + `","devices":[{"name":"` + name + `"}]}` }
	m.write("etc/cdi/by-index.json", spec("nvidia.com/gpu", "0"))
	m.write("etc/cdi/plugin.json", spec("k8s.device-plugin.nvidia.com/gpu", uuid))
	m.write("etc/cdi/nvidia.json.bak", spec("nvidia.com/gpu", uuid))
	m.expectMessage(125, []string{"no spec"}, flagsFor("podman nvidia:0")...)
	m.write("etc/cdi/nvidia.json", spec("nvidia.com/gpu", uuid))
	m.expect("--device=nvidia.com/gpu="+uuid+"\n"+noNVIDIA+"\n--env=CUDA_DEVICE_ORDER=PCI_BUS_ID",
		flagsFor("podman nvidia:0")...)
}

func TestAStaleCDISpecIsRefused(t *testing.T) {
	t.Parallel()
	m := containerHost(t, "nvidia cdi")
	m.apply("minor", "0000:17:00.0", "7")
	for _, engine := range []string{"docker", "podman"} {
		m.expectMessage(125, []string{"out of date", "/dev/nvidia2", "--output=/var/run/cdi/nvidia.yaml"},
			flagsFor(engine+" nvidia:0")...)
		m.expectMessage(0, nil, flagsFor(engine+" nvidia:1")...)
	}
}

func TestAContainerGetsOnlyItsOwnByPathLink(t *testing.T) {
	t.Parallel()
	m := containerHost(t, "laptop")
	m.check(os.Mkdir(m.path("dev/dri/by-path"), 0o755))
	m.check(os.Symlink("../renderD128", m.path("dev/dri/by-path/pci-0000:00:02.0-render")))
	m.check(os.Symlink("../renderD129", m.path("dev/dri/by-path/pci-0000:03:00.0-render")))
	const script = `cp -a ../dev/dri/by-path /dev/dri
echo 'for link in /dev/dri/by-path/*; do echo $link; true <>$link; done' >../entry
sh ../start arc-only`
	got := inContainer(t, m, "podman", script)
	if got.status != 0 || got.stdout != "/dev/dri/by-path/pci-0000:03:00.0-render\n" {
		t.Errorf("got %+v", got)
	}
}

func TestACardThatObeysNoMask(t *testing.T) {
	t.Parallel()
	m := containerHost(t, "laptop")
	m.apply("card", "0000:09:00.0", "0x1ed5", "0x0201", "other")
	m.apply("render", "0000:09:00.0", "renderD130")
	m.apply("driver", "opencl", "libother.so", "other.icd")
	m.configure("libother.so", "platform Other\ndevice name=Other GPU;vendor=0x1ed5;pci=0000:09:00.0;serial=9")
	m.expect("--device=/dev/dri/renderD130\n"+noNVIDIA, flagsFor("docker --except intel-gpu gpu")...)
	m.expectMessage(125, []string{"cannot hide Other GPU"}, flagsFor("apptainer arc-only")...)
}

func TestContainerFlagsForAUser(t *testing.T) {
	t.Parallel()
	m := containerHost(t, "laptop")
	m.expect("", "sh", "-ec", `chmod a+x "$MACHINE/.." "$MACHINE"; chown 65534 "$HOME" "$TMPDIR"`)
	asUser := []string{"setpriv", "--reuid=65534", "--regid=65534", "--groups=993"}
	m.expect("--device=/dev/dri/renderD129\n--group-add=keep-groups\n"+noNVIDIA,
		append(asUser, flagsFor("podman arc-only")...)...)
}

func TestContainerFlagsOnATerminal(t *testing.T) {
	t.Parallel()
	openTerminal(t, newMachine(t), "accel env --format docker cpu; accel env --format docker nvidia 2>/dev/null; cat").
		await("^" + noNVIDIA + "\n" + rejectedFlag + "$")
}

func TestWarningGivesTheFlags(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, c := range []struct{ command, want string }{
		{
			"--refresh run --count 1 cpu ./podman",
			"podman run $(accel env --format podman --refresh --count 1 cpu) [OPTIONS] IMAGE PROGRAM",
		},
		{"run cpu ./singularity", "singularity exec $(accel env --format apptainer cpu) [OPTIONS] IMAGE PROGRAM"},
		{"each cpu ./docker", "docker run [OPTIONS] IMAGE accel each cpu PROGRAM"},
	} {
		if got := m.run(strings.Fields("accel " + c.command)...); !strings.Contains(got.stderr, c.want) {
			t.Errorf("%s: want %q, got %+v", c.command, c.want, got)
		}
	}
}

// TestDockersClientReadsTheFlags has the real client say what it would ask of a daemon.
func TestDockersClientReadsTheFlags(t *testing.T) {
	t.Parallel()
	need(t, "zsh", "fish")
	docker, m := installed(t, "docker/bin/docker"), containerHost(t, "nvidia laptop")
	listener, err := net.Listen("unix", m.path("s"))
	m.check(err)
	defer listener.Close()
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var asked struct {
				Image      string
				Env        []string
				HostConfig struct {
					GroupAdd       []string
					Devices        []struct{ PathOnHost string }
					DeviceRequests []struct {
						Driver    string
						Count     int
						DeviceIDs []string
					}
				}
			}
			w.Header().Set("Ostype", "linux")
			if json.NewDecoder(r.Body).Decode(&asked) == nil {
				slices.Sort(asked.Env)
				_ = json.NewEncoder(w).Encode(map[string]string{"Id": fmt.Sprint(asked)}) // which the client prints
			}
		}))
	}()
	create := docker + " --host unix://" + m.path("s") + " create "
	want := fmt.Sprintf("{image [A=b;c|d CUDA_VISIBLE_DEVICES=%s,%s NVIDIA_VISIBLE_DEVICES=%[1]s,%[2]s] "+
		"{[993] [{/dev/dri/renderD129}] [{ 0 [%[1]s %[2]s]}]}}", nvidiaUUID(13), nvidiaUUID(11))
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		m.expect(want, shell, "-c", create+"$(accel env --format docker nvidia:2,0+arc-only 'A=b;c|d') image")
		m.expectMessage(125, []string{"unknown flag: " + rejectedFlag},
			shell, "-c", create+"$(accel env --format docker amd) image")
	}
	m = containerHost(t, "nvidia cdi")
	want = "{image [CUDA_DEVICE_ORDER=PCI_BUS_ID NVIDIA_VISIBLE_DEVICES=void] " +
		"{[] [] [{cdi 0 [nvidia.com/gpu=" + nvidiaUUID(11) + "]}]}}"
	m.expect(want, "sh", "-c", create+"$(accel env --format docker nvidia:0) image")
}

// standIns gives a mount namespace a /dev of its own, with a twin of /dev/null for each of the machine's nodes.
// It also makes the image, and a root in which accel finds the container's /dev.
const standIns = `
cd "$MACHINE"
mkdir -p new-dev image/usr image/etc image/tmp image/proc image/sys image/dev inside var/run/cdi
for dir in bin lib lib64 sbin; do ln -sfn usr/$dir image/$dir; done
for dir in etc proc sys usr; do ln -sfn ../$dir inside/$dir; done
ln -sfn /dev inside/dev
cp /etc/passwd /etc/group /etc/ld.so.cache image/etc
mount -t tmpfs -o mode=755 none new-dev
mkdir new-dev/dri new-dev/pts new-dev/shm
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/std* new-dev
for node in $(find dev -type f); do
	mknod -m "$(stat -c %a $node)" new-$node c 1 3
	chown --reference=$node new-$node
done
mount --move new-dev /dev
mount -t devpts -o newinstance none /dev/pts
mount -t tmpfs none /run
mount -t tmpfs none /var/lib
mount -t tmpfs none /var/cache
cp -r var/run/cdi /run
chmod a+w lib
cd home
`

// entryPoint takes from the simulated drivers the cards whose nodes cannot be opened, as real drivers pass them over.
// Then it says what a program sees, and what accel does.
const entryPoint = `
export HOME=$MACHINE/home ACCEL_SYSROOT=$MACHINE/inside LD_LIBRARY_PATH=$MACHINE/lib ACCEL_CACHE_DIR=/dev/shm/accel
export OCL_ICD_VENDORS=${OCL_ICD_VENDORS-$MACHINE/etc/OpenCL/vendors/}
for pair in 1:dri/renderD129 2:dri/renderD128 11:nvidia2 12:nvidia0 13:nvidia3 14:nvidia1 \
	21:dri/renderD141 22:dri/renderD142 23:dri/renderD143 24:dri/renderD144; do
	test -w /dev/${pair#*:} || test -w /dev/dxg || sed -i "/serial=${pair%:*}\b/d; s/;index=.//" $MACHINE/lib/*.conf
done
$SEE
$ACCEL run all $SEE
`

// inContainer runs a script. In it, the file start takes accel's arguments, and starts the entry point in a container
// with the flags that accel gives.
func inContainer(t *testing.T, m *machine, engine, script string) outcome {
	need(t, "unshare")
	m.write("entry", "set -e; SEE="+see(t)+" ACCEL="+accel(t)+"\n"+entryPoint)
	m.write("containers.conf", "")
	if m.read("lib/intel.conf") == "" { // the real driver in /usr aborts on a stand-in node
		m.apply("driver", "level_zero", "libze_intel_gpu.so.1")
	}
	mounts := []string{"/usr", m.dir, filepath.Dir(see(t)), filepath.Dir(accel(t))}
	start := map[string]string{
		"podman": "podman --storage-driver vfs --runtime runc --cgroup-manager cgroupfs --events-backend none " +
			"run --rm --network none --ulimit host --user 1234 FLAGS " +
			"--volume " + strings.Join(pairs(mounts), " --volume ") + " --rootfs",
		"apptainer": "apptainer --silent exec --userns FLAGS --bind " + strings.Join(mounts, ","),
	}[engine] + " $MACHINE/image sh $MACHINE/entry"
	m.write("start", strings.Replace(start, "FLAGS", `$OPTIONS $(accel env --format `+engine+` "$@")`, 1))
	m.check(os.Chmod(filepath.Dir(m.dir), 0o755))
	return m.with("CONTAINERS_CONF="+m.path("containers.conf"), "PODMAN_IGNORE_CGROUPSV1_WARNING=1").
		run("unshare", "--mount", "--net", "sh", "-ec", standIns+"PATH="+installed(t, engine+"/bin")+":$PATH\n"+script)
}

func pairs(paths []string) (mounts []string) {
	for _, path := range paths {
		mounts = append(mounts, path+":"+path)
	}
	return mounts
}

func TestRealEngines(t *testing.T) {
	t.Parallel()
	const (
		start = "sh ../start "
		both  = "podman apptainer"
	)
	for i, c := range []struct{ engines, parts, script, want string }{
		{both, "laptop nvidia cdi amd", start + "arc-only", "opencl=1 level_zero=1 cuda= hip="},
		{both, "laptop nvidia cdi amd", start + "cpu", "opencl= level_zero= cuda= hip="},
		{both, "laptop nvidia cdi", start + "nvidia:0,2", "opencl=11,13 level_zero= cuda=11,13 hip="},
		{both, "nvidia cdi amd", start + "nvidia:2,0+amd:1", "opencl=13,11,21 level_zero= cuda=13,11 hip=21"},
		{both, "amd", start + "amd:3,0", "opencl=24,22 level_zero= cuda= hip=24,22"},
		{both, "nvidia cdi", "CUDA_VISIBLE_DEVICES=1 " + start + "gpu", "opencl=13 level_zero= cuda=13 hip="},
		{both, "laptop nvidia cdi", "accel run nvidia:1 " + start + "igpu", "opencl=2 level_zero=2 cuda= hip="},
		{
			"apptainer", "laptop newer-driver", "ZE_AFFINITY_MASK=0 " + start + "gpu A=b=c,d",
			"opencl=1 level_zero=1 cuda= hip=",
		},
		{
			"apptainer", "laptop amd", "OPTIONS=--contain " + start + "igpu+amd:1",
			"opencl=2,21 level_zero=2 cuda= hip=21",
		},
		{
			"apptainer", "laptop nvidia", "OPTIONS=--contain " + start + "arc-only+nvidia:3",
			"opencl=1,14 level_zero=1 cuda=14 hip=",
		},
		{"apptainer", "max", start + "gpu:2", "opencl=500 level_zero=500 cuda= hip="},
		{both, "laptop", start + "nvidia", ""},
	} {
		for engine := range strings.FieldsSeq(c.engines) {
			t.Run(fmt.Sprint(engine, i), func(t *testing.T) {
				got := inContainer(t, containerHost(t, c.parts), engine, c.script)
				refused := got.status != 0 && !strings.Contains(got.stdout, "opencl=") &&
					strings.Contains(got.stderr, "unknown flag: "+rejectedFlag)
				sawTwice := got.status == 0 && got.stdout == c.want+"\n"+c.want+"\n"
				if c.want == "" && !refused || c.want != "" && !sawTwice {
					t.Errorf("%s: want %q twice, got %+v", c.script, c.want, got)
				}
			})
		}
	}
}
