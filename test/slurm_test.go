package test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// cluster is a real one-node Slurm with four GPU gres, on loopback in namespaces of its own.
type cluster struct {
	*machine
	// enter is the command that joins those namespaces.
	enter []string
}

const slurmConf = `ClusterName=test
SlurmctldHost=node1(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$MACHINE/slurm/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$MACHINE/slurm/state
SlurmdSpoolDir=$MACHINE/slurm/spool
SlurmctldPidFile=$MACHINE/slurm/slurmctld.pid
SlurmdPidFile=$MACHINE/slurm/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node[1] NodeAddr=127.0.0.1 CPUs=16 Gres=gpu:4
PartitionName=all Nodes=node1 Default=YES
`

// The daemons are children of the first process of a PID namespace, and so all end with it.
const startDaemons = `set -e
mount --make-rprivate /
mount -t proc proc /proc
hostname node1
echo "127.0.0.1 localhost node1" >$MACHINE/slurm/hosts
mount --bind $MACHINE/slurm/hosts /etc/hosts
mkdir $MACHINE/slurm/spool
ip link set lo up
ip address add 127.0.0.2/8 dev lo
cd $MACHINE/slurm
for n in 0 1 2 3; do mknod gpu$n c 1 3; done
munged -F -f --key-file=$PWD/key --socket=$PWD/munge.sock --pid-file=$PWD/munge.pid --seed-file=$PWD/seed &
until test -S munge.sock; do sleep 0.05; done
slurmctld -D &
slurmd -D &
touch started
wait`

func startCluster(t *testing.T, parts ...string) *cluster {
	needRoot(t)
	need(t, "/usr/sbin/slurmd", "/usr/sbin/slurmctld", "/usr/sbin/munged",
		"srun", "ip", "nsenter", "mpirun.openmpi", "mpiexec.hydra")
	dir, err := os.MkdirTemp("", "slurm") // short, since it holds sockets
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	m := &machine{t: t, dir: dir}
	m.install(parts...)
	m = m.with("SLURM_CONF="+m.path("slurm/slurm.conf"), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_if_base_retain_loopback=1", "SEE="+see(t))
	m.write("slurm/slurm.conf", slurmConf)
	m.write("slurm/gres.conf", "Name=gpu File=$MACHINE/slurm/gpu[0-3]\n")
	m.write("slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
	m.write("slurm/key", strings.Repeat(rand.Text(), 8))
	m.check(os.Chmod(m.path("slurm/key"), 0o400))

	log, err := os.Create(m.path("slurm/log"))
	m.check(err)
	daemons := m.command(context.Background(), "sh", "-c", startDaemons)
	daemons.Stdout, daemons.Stderr = log, log
	const namespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS
	daemons.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	m.check(daemons.Start())
	t.Cleanup(func() {
		_ = daemons.Process.Kill()
		_ = daemons.Wait()
		_ = log.Close()
		if t.Failed() {
			t.Log(m.read("slurm/log"))
		}
	})
	c := &cluster{machine: m, enter: []string{
		"nsenter", "--target", strconv.Itoa(daemons.Process.Pid),
		"--net", "--uts", "--pid", "--mount", "--wd=" + m.path("home"),
	}}
	eventually(t, "the node is idle", func() bool {
		_, err := os.Stat(m.path("slurm/started"))
		return err == nil && c.shell("sinfo -h -o %t").stdout == "idle\n"
	})
	return c
}

func (c *cluster) shellCommand(script string) *exec.Cmd {
	return c.command(context.Background(), slices.Concat(c.enter, []string{"sh", "-c", script})...)
}

func (c *cluster) shell(script string) outcome {
	return c.run(slices.Concat(c.enter, []string{"sh", "-c", script})...)
}

// expectRanks wants each rank to see one card: the nth of cards for rank n.
func (c *cluster) expectRanks(t *testing.T, script string, cards ...int) outcome {
	t.Helper()
	var want []string
	for rank, card := range cards {
		want = append(want, fmt.Sprintf("%d: opencl=%d level_zero= cuda=%d hip=", rank, card, card))
	}
	got := c.shell(script)
	if got.status != 0 || !slices.Equal(slices.Sorted(slices.Values(lines(got.stdout))), want) {
		t.Errorf("%s\nwant %q\ngot %+v", script, want, got)
	}
	return got
}

// batch submits a job script, waits, and prints what it wrote.
func batch(flags, script string) string {
	submit := fmt.Sprintf("sbatch --quiet --wait --output=out --error=err %s --wrap '%s'", flags, script)
	return submit + "; status=$?; cat out; cat err >&2; exit $status"
}

func TestRealSlurmAndMPI(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "nvidia")
	c.env = append(c.env, "CUDA_DEVICE_ORDER=PCI_BUS_ID") // the simulated driver's own order is the reverse of Slurm's
	const perRank = "accel run --per-rank gpu $SEE "

	t.Run("each rank gets its own", func(t *testing.T) {
		got := c.expectRanks(t, "srun -n4 --gpus=4 "+perRank+"SLURM_LOCALID", 11, 12, 13, 14)
		if strings.Contains(got.stderr, "accel") {
			t.Errorf("got %+v", got)
		}
		c.expectRanks(t, "srun -n4 --gpus=4 accel run --rank-order 3,2,1,0 gpu $SEE SLURM_LOCALID", 14, 13, 12, 11)
		got = c.expectRanks(t, "srun -n5 --gpus=2 "+perRank+"SLURM_LOCALID", 11, 12, 11, 12, 11)
		if strings.Count(got.stderr, "outnumber") != 1 {
			t.Errorf("one rank should warn: %+v", got)
		}
	})
	t.Run("a bound rank keeps its device", func(t *testing.T) {
		for _, binding := range []string{"--gpus-per-task=1", "--gpus=4 --gpu-bind=single:1"} {
			script := "srun -n4 " + binding + " accel run --rank-order 3,2,1,0 gpu $SEE SLURM_LOCALID"
			if got := c.expectRanks(t, script, 11, 12, 13, 14); strings.Contains(got.stderr, "accel") {
				t.Errorf("got %+v", got)
			}
		}
	})
	t.Run("the other vendors' masks do not mislead", func(t *testing.T) {
		got := c.shell("srun --gpus=1 accel run gpu env")
		hasAMDMask := strings.Contains(got.stdout, "\nROCR_") || strings.Contains(got.stdout, "\nGPU_DEVICE_")
		if got.status != 0 || hasAMDMask {
			t.Errorf("got %+v", got)
		}
		if got := c.shell("srun --gpus=2 accel check --count 2 nvidia && srun --gpus=2 accel doctor"); got.status != 0 {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("a job without a GPU is refused one", func(t *testing.T) {
		for _, script := range []string{
			"srun accel run gpu true",
			`eval "$(accel env --count 1 gpu)"; srun accel run gpu true`,
			"salloc --quiet --gpus=1 srun --gres=none accel run gpu true",
		} {
			if got := c.shell(script); got.status != 125 || !strings.Contains(got.stderr, "--gpus=1") {
				t.Errorf("%s: %+v", script, got)
			}
		}
		if got := c.shell("srun accel run gpu,cpu $SEE"); got.stdout != "opencl= level_zero= cuda= hip=\n" {
			t.Errorf("the fallback should see no GPU: %+v", got)
		}
	})
	t.Run("a login node's environment neither breaks nor widens a job", func(t *testing.T) {
		// The last profile sets the very value that Slurm will.
		for _, profile := range []string{"cpu", "gpu", "--count 1 gpu"} {
			c.expectRanks(t, `eval "$(accel env `+profile+`)"; srun --gpus=1 accel run gpu $SEE SLURM_LOCALID`, 11)
		}
		submit := batch("--gpus=1", "accel run gpu $SEE SLURM_LOCALID")
		c.expectRanks(t, `eval "$(accel env --count 1 gpu)"; `+submit, 11)
	})

	t.Run("the scripts of the manual", func(t *testing.T) {
		c.write("home/solver", "#!/bin/sh\nexec $SEE ${RANK:-SLURM_LOCALID}\n")
		c.check(os.Chmod(c.path("home/solver"), 0o755))
		scripts := codeBlocks(t, "../docs/jobs.md", "sh")
		if len(scripts) != 3 {
			t.Fatalf("want scripts for Slurm, PBS and mpirun, got %q", scripts)
		}
		// PBS itself is not here. Its script is run as it would run it, in the allocation that it would give.
		for i, start := range []string{
			"sbatch --quiet --wait --output=out job >/dev/null && cat out",
			"PBS_O_WORKDIR=$PWD RANK=OMPI_COMM_WORLD_LOCAL_RANK " +
				"CUDA_VISIBLE_DEVICES=GPU-0000000b,GPU-0000000c,GPU-0000000d,GPU-0000000e sh job",
			"RANK=OMPI_COMM_WORLD_LOCAL_RANK sh job",
		} {
			c.write("home/job", scripts[i])
			script := "export OMPI_MCA_rmaps_base_oversubscribe=1; (" + start + ") >all && grep opencl= all"
			c.expectRanks(t, script, 11, 12, 13, 14)
		}
	})

	holder := c.shellCommand(
		"srun --gpus=2 sh -c 'accel run gpu $SEE >held; until test -e release; do sleep 0.1; done'")
	c.check(holder.Start())
	eventually(t, "the first job runs", func() bool { return c.read("home/held") != "" })
	t.Run("two jobs side by side", func(t *testing.T) {
		if got := c.read("home/held"); got != "opencl=11,12 level_zero= cuda=11,12 hip=\n" {
			t.Errorf("the first job saw %q", got)
		}
		c.expectRanks(t, "srun -n2 --gpus=2 accel run cpu "+perRank+"SLURM_LOCALID", 13, 14)
		for _, flags := range []string{"--count 3", "--match pci=17:00.0"} {
			got := c.shell("srun --gpus=2 accel run " + flags + " gpu true")
			if got.status != 125 || !strings.Contains(got.stderr, "CUDA_VISIBLE_DEVICES=2,3") {
				t.Errorf("%s: %+v", flags, got)
			}
		}
	})
	t.Run("mpirun inside sbatch", func(t *testing.T) {
		const flags = "-n2 --gpus=2"
		openMPI := "mpirun.openmpi --oversubscribe -n 2 " + perRank + "OMPI_COMM_WORLD_LOCAL_RANK"
		c.expectRanks(t, batch(flags, openMPI), 13, 14)
		c.expectRanks(t, batch(flags, "mpiexec.hydra -n 2 "+perRank+"MPI_LOCALRANKID"), 13, 14)
		got := c.shell(batch(flags, "accel run --per-rank gpu mpiexec.hydra true"))
		if got.status != 125 || !strings.Contains(got.stderr, "put accel inside") {
			t.Errorf("a batch script is no rank: %+v", got)
		}
	})
	c.write("home/release", "")
	c.check(holder.Wait())

	t.Run("mpirun alone", func(t *testing.T) {
		c.expectRanks(t, "mpirun.openmpi --oversubscribe -n 4 "+perRank+"OMPI_COMM_WORLD_LOCAL_RANK", 11, 12, 13, 14)
		c.expectRanks(t, "mpiexec.hydra -n 4 "+perRank+"MPI_LOCALRANKID", 11, 12, 13, 14)
	})
}

func TestRealSlurmOnAMD(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "amd")
	const script = "srun -n4 --gpus-per-task=1 %s $SEE SLURM_LOCALID | sort | cut -d' ' -f5 | tr '\\n' ' '"
	if got := c.shell(fmt.Sprintf(script, "")); got.stdout != "hip=21 hip= hip= hip= " {
		t.Errorf("without accel the masks should stack: %+v", got)
	}
	if got := c.shell(fmt.Sprintf(script, "accel run --per-rank gpu")); got.stdout != "hip=21 hip=22 hip=23 hip=24 " {
		t.Errorf("got %+v", got)
	}
}
