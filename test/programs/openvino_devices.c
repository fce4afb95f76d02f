// Prints the GPUs that OpenVINO offers. It declares the two calls itself, so that no headers have to be installed.
#include <stdio.h>
#include <string.h>

struct devices {
	char **names;
	size_t count;
};

int ov_core_create(void **core);
int ov_core_get_available_devices(void *core, struct devices *devices);

int main(void) {
	void *core;
	struct devices devices;
	if (ov_core_create(&core) || ov_core_get_available_devices(core, &devices))
		return 1;
	const char *separator = "";
	for (size_t i = 0; i < devices.count; i++)
		if (strncmp(devices.names[i], "GPU", 3) == 0) {
			printf("%s%s", separator, devices.names[i]);
			separator = " ";
		}
	puts("");
}
