// Preloaded into ffmpeg, it gives it the simulated machine's render nodes, and prints the one that goes to VA-API.
#define _GNU_SOURCE
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char node[PATH_MAX];

int open64(const char *path, int flags, ...) {
	va_list args;
	va_start(args, flags);
	int mode = va_arg(args, int);
	va_end(args);
	char simulated[PATH_MAX];
	if (strncmp(path, "/dev/dri/", strlen("/dev/dri/")) == 0) {
		snprintf(node, sizeof node, "%s", path);
		snprintf(simulated, sizeof simulated, "%s%s", getenv("MACHINE"), path);
		path = simulated;
	}
	return openat(AT_FDCWD, path, flags, mode);
}

int open(const char *path, int flags, ...) __attribute__((alias("open64")));

// The start of libdrm's drmVersion.
struct version {
	int major, minor, patch, name_length;
	const char *name;
};

// drmGetVersion names the kernel driver of the node that was opened last.
struct version *drmGetVersion(int fd) {
	static char driver[PATH_MAX];
	static struct version version;
	char link[PATH_MAX];
	snprintf(link, sizeof link, "%s/sys/class/drm/%s/device/driver", getenv("MACHINE"), basename(node));
	ssize_t length = readlink(link, driver, sizeof driver - 1);
	driver[length < 0 ? 0 : length] = 0;
	version.name = basename(driver);
	return &version;
}

void drmFreeVersion(struct version *version) {}

void *vaGetDisplayDRM(int fd) {
	dprintf(STDOUT_FILENO, "%s\n", node);
	_exit(0);
}
