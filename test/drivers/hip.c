// The few calls of HIP that list devices.
#include "masks.h"

enum { NO_DEVICE = 100 };

int hipGetDeviceCount(int *out) { return initialise(1), *out = shown_count, shown_count ? 0 : NO_DEVICE; }
int hipDeviceGetName(char *out, int room, int device) { return snprintf(out, room, "%s", shown[device].name), 0; }
int hipDeviceGetPCIBusId(char *out, int room, int device) { return snprintf(out, room, "%s", shown[device].pci), 0; }
int hipDeviceGetAttribute(int *out, int attribute, int device) { return *out = shown[device].serial, 0; }
