// An OpenCL driver that answers queries and runs nothing.
#include "masks.h"
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

static cl_icd_dispatch table;
// Intel's driver has a platform for each model, and the others one for all.
static struct platform {
	void *dispatch;
	unsigned model;
} platforms[MAX_DEVICES];
static int platform_count;

static cl_int give(const void *value, size_t length, size_t room, void *out, size_t *needed) {
	if (out && room < length)
		return CL_INVALID_VALUE;
	if (out)
		memcpy(out, value, length);
	if (needed)
		*needed = length;
	return CL_SUCCESS;
}
#define TEXT(text) return give(text, strlen(text) + 1, room, out, needed)
#define VALUE(type, value) return give(&(type){value}, sizeof(type), room, out, needed)

static struct platform *platform_of(const struct device *d) {
	unsigned model = is(config.mask, "intel") ? d->id : 0;
	for (int i = 0; i < platform_count; i++)
		if (platforms[i].model == model)
			return &platforms[i];
	platforms[platform_count] = (struct platform){&table, model};
	return &platforms[platform_count++];
}

static cl_device_type type_of(const struct device *d) {
	return is(d->type, "gpu") ? CL_DEVICE_TYPE_GPU : is(d->type, "cpu") ? CL_DEVICE_TYPE_CPU
		: CL_DEVICE_TYPE_ACCELERATOR;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void *out, size_t *needed) {
	switch (name) {
	case CL_PLATFORM_NAME: TEXT(config.platform);
	case CL_PLATFORM_VERSION: TEXT(config.version);
	case CL_PLATFORM_VENDOR: TEXT("Simulated");
	case CL_PLATFORM_PROFILE: TEXT("FULL_PROFILE");
	case CL_PLATFORM_EXTENSIONS: TEXT("cl_khr_icd");
	case CL_PLATFORM_ICD_SUFFIX_KHR: TEXT("SIM");
	}
	return CL_INVALID_VALUE;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out,
		cl_uint *found) {
	cl_uint count = 0;
	for (int i = 0; i < shown_count; i++) {
		if ((cl_platform_id)platform_of(&shown[i]) != platform
				|| !(type & (type_of(&shown[i]) | CL_DEVICE_TYPE_DEFAULT)))
			continue;
		if (out && count < room)
			out[count] = (cl_device_id)&shown[i];
		count++;
	}
	if (found)
		*found = is(config.fault, "billions") ? 4000000000u : count;
	return count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id handle, cl_device_info name, size_t room, void *out, size_t *needed) {
	static char extensions[1 << 20];
	const struct device *d = (const struct device *)handle;
	uint32_t pci[4];
	int has_address = address(d, pci), rocm = is(config.mask, "rocm");
	misbehave("query");
	switch (name) {
	case CL_DEVICE_NAME: TEXT(d->name);
	case CL_DEVICE_VENDOR: TEXT("Simulated");
	case CL_DEVICE_VERSION: TEXT("OpenCL 3.0 simulated");
	case CL_DRIVER_VERSION: TEXT("22.49.25018");
	case CL_DEVICE_IL_VERSION: TEXT(d->spirv ? "SPIR-V_1.2" : "");
	case CL_DEVICE_TYPE: VALUE(cl_device_type, type_of(d));
	case CL_DEVICE_PLATFORM: VALUE(void *, platform_of(d));
	case CL_DEVICE_PARENT_DEVICE: VALUE(void *, NULL);
	case CL_DEVICE_VENDOR_ID: VALUE(cl_uint, d->vendor);
	case CL_DEVICE_MAX_CLOCK_FREQUENCY: VALUE(cl_uint, d->serial);
	case CL_DEVICE_MAX_COMPUTE_UNITS: VALUE(cl_uint, 128);
	case CL_DEVICE_MAX_WORK_GROUP_SIZE: VALUE(size_t, 1024);
	case CL_DEVICE_GLOBAL_MEM_SIZE: VALUE(cl_ulong, (cl_ulong)d->gib << 30);
	case CL_DEVICE_DOUBLE_FP_CONFIG: VALUE(cl_device_fp_config, d->fp64 ? 0x3f : 0);
	case CL_DEVICE_HOST_UNIFIED_MEMORY: VALUE(cl_bool, d->integrated);
	case CL_DEVICE_AVAILABLE: VALUE(cl_bool, CL_TRUE);
	case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: VALUE(cl_uint, d->tiles);
	case CL_DEVICE_PARTITION_PROPERTIES: VALUE(cl_device_partition_property, 0);
	case 0x4251: // Intel's device id
	case 0x4034: // AMD's
		VALUE(cl_uint, d->id);
	case 0x4037: // AMD's topology
		return give(&(uint8_t[24]){1, [21] = pci[1], pci[2], pci[3]}, 24, room, out, needed);
	case 0x410f: // answered with leftovers where the extension is not advertised
		return give(has_address ? pci : (uint32_t[4]){0, 7, 7, 7}, sizeof pci, room, out, needed);
	case CL_DEVICE_EXTENSIONS: {
		char *end = extensions + sprintf(extensions, "cl_khr_fp16 %s %s %s", d->fp64 ? "cl_khr_fp64" : "",
			d->spirv ? "cl_intel_unified_shared_memory" : "",
			rocm ? "cl_amd_device_attribute_query" : has_address ? "cl_khr_pci_bus_info" : "");
		for (int i = 0; i < config.extensions; i++)
			end += sprintf(end, " cl_simulated_extension_%d", i);
		TEXT(extensions);
	}
	}
	return CL_INVALID_VALUE;
}

static cl_int keep_device(cl_device_id device) { return CL_SUCCESS; }
static void *no_extension(cl_platform_id platform, const char *name) { return NULL; }

static cl_int platform_ids(cl_uint room, cl_platform_id *out, cl_uint *found) {
	table = (cl_icd_dispatch){
		.clGetPlatformInfo = platform_info, .clGetDeviceIDs = device_ids, .clGetDeviceInfo = device_info,
		.clRetainDevice = keep_device, .clReleaseDevice = keep_device,
		.clGetExtensionFunctionAddressForPlatform = no_extension,
	};
	initialise(0);
	for (int i = 0; i < shown_count; i++)
		shown[i].dispatch = &table, platform_of(&shown[i]);
	if (!shown_count && is(config.mask, "intel"))
		return CL_OUT_OF_HOST_MEMORY;
	if (!shown_count && is(config.mask, "cuda"))
		return CL_DEVICE_NOT_FOUND;
	if (!shown_count)
		platform_of(&(struct device){0});
	for (cl_uint i = 0; out && i < room && i < (cl_uint)platform_count; i++)
		out[i] = (cl_platform_id)&platforms[i];
	if (found)
		*found = platform_count;
	return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
	return is(name, "clIcdGetPlatformIDsKHR") ? (void *)platform_ids
		: is(name, "clGetPlatformInfo") ? (void *)platform_info : NULL;
}
