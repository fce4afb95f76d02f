// "inherit set SETUP COMMAND..." puts the process in a state and becomes COMMAND.
// "inherit show FILE ARG..." writes to FILE all of that state that should outlive exec.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void set_up(const char *what) {
	char pid[16];
	snprintf(pid, sizeof pid, "%d", getpid()), setenv("FIRST_PID", pid, 1);
	if (!strcmp(what, "signals")) {
		sigset_t all;
		sigfillset(&all), sigprocmask(SIG_BLOCK, &all, NULL);
		for (int number = 1; number < NSIG; number++)
			signal(number, SIG_IGN);
	} else if (!strcmp(what, "nohup")) {
		signal(SIGHUP, SIG_IGN), signal(SIGINT, SIG_IGN);
	} else if (!strcmp(what, "closed")) {
		close(0), close(1);
	} else if (!strcmp(what, "files")) {
		for (int descriptor = 3; descriptor <= 5; descriptor++)
			dup2(open("/dev/zero", O_RDONLY | O_NONBLOCK), descriptor);
	} else if (!strcmp(what, "limits")) {
		struct rlimit files;
		getrlimit(RLIMIT_NOFILE, &files), files.rlim_cur = 200, setrlimit(RLIMIT_NOFILE, &files);
		umask(0027), setpriority(PRIO_PROCESS, 0, 3), prctl(PR_SET_PDEATHSIG, SIGTERM);
	}
}

static void copy_lines(FILE *out, const char *path, const char *starts) {
	char line[1024], start[7] = "";
	for (FILE *in = fopen(path, "r"); fgets(line, sizeof line, in);)
		if (memcpy(start, line, 6), !starts || strstr(starts, start))
			fputs(line, out);
}

static void show(int argc, char **argv) {
	int flags[64], death_signal;
	for (int descriptor = 0; descriptor < 64; descriptor++)
		flags[descriptor] = fcntl(descriptor, F_GETFL);
	FILE *out = fopen(argv[2], "w");
	for (int descriptor = 0; descriptor < 64; descriptor++)
		if (flags[descriptor] >= 0)
			fprintf(out, "descriptor %d: %o\n", descriptor, flags[descriptor]);
	for (int i = 0; i < argc; i++)
		fprintf(out, "argument [%s]\n", argv[i]);
	prctl(PR_GET_PDEATHSIG, &death_signal);
	fprintf(out, "same process %d, children %d, death signal %d, nice %d, ODD=%s\n", atoi(getenv("FIRST_PID")) == getpid(),
		waitpid(-1, NULL, WNOHANG) >= 0, death_signal, getpriority(PRIO_PROCESS, 0), getenv("ODD"));
	copy_lines(out, "/proc/self/status", "SigBlk SigIgn SigPnd Umask: Cpus_a");
	copy_lines(out, "/proc/self/limits", NULL);
}

int main(int argc, char **argv) {
	if (!strcmp(argv[1], "show"))
		return show(argc, argv), 0;
	set_up(argv[2]);
	execv(argv[3], argv + 3);
	return 99;
}
