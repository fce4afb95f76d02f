package test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// mpiMachine starts jobs through a real launcher.
type mpiMachine struct {
	*machine
	test     *testing.T
	launcher []string
	// rank is the variable that numbers a job's processes.
	rank string
}

func withEachMPI(t *testing.T, test func(*testing.T, mpiMachine)) {
	t.Parallel()
	for launcher, rank := range map[string]string{
		"mpirun.openmpi --allow-run-as-root --oversubscribe": "OMPI_COMM_WORLD_RANK",
		"mpiexec.mpich": "PMI_RANK",
	} {
		words := strings.Fields(launcher)
		t.Run(words[0], func(t *testing.T) {
			t.Parallel()
			need(t, words[0])
			test(t, mpiMachine{newMachine(t, "nvidia", "cpu-drivers").withWorker(), t, words, rank})
		})
	}
}

// mpiJob has a worker for each rank.
type mpiJob struct {
	*job
	workers []string
}

// launch starts a job. Each rank runs the script `before` ahead of accel.
func (m mpiMachine) launch(name string, ranks int, request, before string) mpiJob {
	j := mpiJob{job: &job{m: m.machine, err: m.path("home/" + name + ".err")}}
	for rank := range ranks {
		j.workers = append(j.workers, name+strconv.Itoa(rank))
	}
	script := fmt.Sprintf("rank=$%s; %s\nexec accel run --per-rank %s ./work %s$rank", m.rank, before, request, name)
	words := append(slices.Clone(m.launcher), "-n", strconv.Itoa(ranks), "sh", "-c", script)
	m.write("tmp/"+name+"/.keep", "") // two of Open MPI that start at once race to make their directory
	j.command = m.with("TMPDIR="+m.path("tmp/"+name)).command(context.Background(), words...)
	j.command.Stderr, _ = os.Create(j.err)
	m.check(j.command.Start())
	m.test.Cleanup(func() {
		_ = j.command.Process.Signal(os.Interrupt) // which the launcher passes on to the ranks
		_ = j.command.Wait()
	})
	return j
}

func (j mpiJob) started() (ranks int) {
	for _, name := range j.workers {
		ranks += min(1, len(j.m.read("home/"+name)))
	}
	return ranks
}

// gets waits until all the ranks run, on those devices in the ranks' order.
func (j mpiJob) gets(want string) mpiJob {
	eventually(j.m.t, "the ranks have started or failed", func() bool {
		return j.started() == len(j.workers) || strings.Contains(j.said(), "error")
	})
	var got []string
	for _, name := range j.workers[:j.started()/len(j.workers)*len(j.workers)] {
		_, saw := j.m.worker(name)
		got = append(got, saw)
	}
	if strings.Join(got, " ") != want {
		j.m.t.Fatal(fmt.Sprintf("%v got %q, not %q: %s", j.command.Args, got, want, j.said()))
	}
	return j
}

func (j mpiJob) end() {
	j.m.endWorkers(j.workers...)
	j.m.check(j.command.Wait())
}

func (j mpiJob) isRefused(message string) {
	if j.command.Wait() == nil || j.started() > 0 || !strings.Contains(j.said(), message) {
		j.m.t.Fatal(fmt.Sprintf("%v started %d ranks, and said: %s", j.command.Args, j.started(), j.said()))
	}
}

// afterRank holds all ranks but one back, until that one runs and the file `go` is there.
func afterRank(rank int) string {
	return fmt.Sprintf("until [ $rank = %d -o -e go -o ! -e work ]; do sleep 0.05; done", rank)
}

func TestTwoMPIJobsAtOnceTakeTurns(t *testing.T) {
	withEachMPI(t, func(t *testing.T, m mpiMachine) {
		first, second := m.launch("a", 3, "--wait gpu", ""), m.launch("b", 3, "--wait gpu", "")
		eventually(t, "a rank runs", func() bool { return first.started()+second.started() > 0 })
		if second.started() > 0 {
			first, second = second, first
		}
		first.gets("11 12 13")
		second.waits()
		claims, waiters := m.claimsShown()
		isOneClaim := len(claims[0]) == 1 && claims[0][0].Ranks == 3 && claims[0][0].Inner == nil
		if second.started() > 0 || len(waiters) != 1 || !isOneClaim || len(claims[3]) > 0 {
			t.Fatalf("status has %+v and %+v", claims, waiters)
		}
		m.endWorkers(first.workers[:2]...)
		m.expectFirstCardClaimed() // the job has all its cards while any rank runs
		first.workers = first.workers[2:]
		first.end()
		second.gets("11 12 13").end()
		for _, card := range []string{"gpu:0", "gpu:1", "gpu:2"} {
			if !strings.Contains(second.said(), "got "+card) {
				t.Errorf("no rank says that it got %s: %s", card, second.said())
			}
		}
		m.expectFree("gpu:0-3")
	})
}

func TestMPIJobGetsAllItsCardsOrNone(t *testing.T) {
	withEachMPI(t, func(t *testing.T, m mpiMachine) {
		m.startJob(t, "--claim gpu:1,2").gets("12,13")
		m.launch("a", 3, "--claim gpu", "").isRefused(`fewer than 3 devices of "gpu" are free`)
		m.launch("b", 3, "--wait-timeout 300ms gpu", "").isRefused("are free")
		m.launch("c", 2, "--wait gpu", "").gets("11 14").end()
	})
}

func TestMPIRanksFallBackTogether(t *testing.T) {
	withEachMPI(t, func(t *testing.T, m mpiMachine) {
		other := m.startJob(t, "--claim gpu:1,2").gets("12,13")
		j := m.launch("a", 3, "--claim gpu,cpu", afterRank(1))
		_, cpu := m.worker("a1")
		other.kill()
		m.write("home/go", "")
		if j.gets(cpu + " " + cpu + " " + cpu); slices.Contains([]string{"11", "12", "13", "14"}, cpu) {
			t.Errorf("the ranks got card %s", cpu)
		}
		m.expectFree("gpu:0-3")
		j.end()
	})
}

func TestMPIRanksThatOutnumberTheCardsShareThem(t *testing.T) {
	withEachMPI(t, func(t *testing.T, m mpiMachine) {
		m.launch("a", 5, "--wait gpu:0,1", "").gets("11 12 11 12 11").end()
		m.launch("b", 4, "--wait --gpu-memory 50GiB gpu:0,1", "").isRefused("would book more memory than one has")
		first := m.launch("c", 3, "--slots 2 gpu:0", "").gets("11 11 11") // a job takes one slot
		m.launch("d", 3, "--slots 2 gpu:0", "").gets("11 11 11").end()
		first.end()
	})
}

func TestMPIRanksAgreeUnderMinFree(t *testing.T) {
	withEachMPI(t, func(t *testing.T, m mpiMachine) {
		m.setCard(11, "used=70000")
		for name, claim := range map[string]string{"a": "", "b": "--claim"} {
			m.setCard(12, "used=0")
			m.apply("remove", "home/go")
			j := m.launch(name, 3, claim+" --min-free 40GiB gpu", afterRank(0))
			m.worker(name + "0")
			m.setCard(12, "used=70000") // the first rank has allocated
			m.write("home/go", "")
			j.gets("12 13 14").end()
		}
	})
}

func TestMPIRanksUnderMasksOfTheirOwnClaimTheirOwn(t *testing.T) {
	withEachMPI(t, func(_ *testing.T, m mpiMachine) {
		m.launch("a", 2, "--claim gpu,cpu", "export CUDA_VISIBLE_DEVICES=$((1 - rank))").gets("13 14").end()
	})
}

func TestRanksThatAskForDifferentThingsDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia").with("PMIX_NAMESPACE=a", "OMPI_COMM_WORLD_LOCAL_SIZE=4")
	m.with("OMPI_COMM_WORLD_LOCAL_RANK=0").startJob(t, "--per-rank --wait gpu").gets("11")
	m.with("OMPI_COMM_WORLD_LOCAL_RANK=1").startJob(t, "--per-rank --wait nvidia").fails("this job")
}

func TestRanksAreRefusedWhatCouldDeadlock(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia").with("OMPI_COMM_WORLD_LOCAL_RANK=1")
	run := func(flags string) []string {
		return strings.Fields("accel run --per-rank " + flags + " gpu printenv CUDA_VISIBLE_DEVICES")
	}
	const job, size = "PMIX_NAMESPACE=a", "OMPI_COMM_WORLD_LOCAL_SIZE=2"
	m.with(job).expectMessage(125, []string{"how many are on this node"}, run("--claim")...)
	m.with(size).expectMessage(125, []string{"which job this is"}, run("--claim")...)
	onTwoNodes := m.with(job, size, "OMPI_COMM_WORLD_SIZE=4")
	onTwoNodes.expectMessage(125, []string{"spans nodes", "--wait-timeout"}, run("--wait")...)
	onTwoNodes.expect("1", run("--wait-timeout 1m")...)
	onTwoNodes.expect("1", run("--claim")...)
}

// Told to fork, MPICH takes each name for a node of its own.
func TestMPICHJobOnTwoNodesMayNotWaitForEver(t *testing.T) {
	t.Parallel()
	need(t, "mpiexec.mpich")
	newMachine(t, "nvidia").expectMessage(125, []string{"spans nodes"}, "mpiexec.mpich", "-launcher", "fork",
		"-hosts", "localhost,127.0.0.2", "-n", "2", "accel", "run", "--per-rank", "--wait", "gpu", "true")
}
