// A Level Zero driver that answers queries and runs nothing. The tests add the empty tables.
#include "masks.h"
#include <level_zero/ze_ddi.h>

static struct device tiles[MAX_DEVICES][4];

static ze_result_t init(ze_init_flags_t flags) {
	initialise(0);
	return shown_count ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

static ze_result_t driver_get(uint32_t *count, ze_driver_handle_t *out) {
	if (out && *count)
		*out = (ze_driver_handle_t)&config;
	*count = shown_count > 0;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t api_version(ze_driver_handle_t driver, ze_api_version_t *out) {
	return *out = ZE_API_VERSION_1_3, ZE_RESULT_SUCCESS;
}
static ze_result_t driver_properties(ze_driver_handle_t driver, ze_driver_properties_t *out) {
	return out->driverVersion = 0x010361ba, ZE_RESULT_SUCCESS;
}
static ze_result_t extensions(ze_driver_handle_t driver, uint32_t *count, ze_driver_extension_properties_t *out) {
	return *count = 0, ZE_RESULT_SUCCESS;
}
static ze_result_t extension_address(ze_driver_handle_t driver, const char *name, void **out) {
	return ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t list(struct device *devices, uint32_t present, uint32_t *count, ze_device_handle_t *out) {
	for (uint32_t i = 0; out && i < *count && i < present; i++)
		out[i] = (ze_device_handle_t)&devices[i];
	if (!*count) // Intel's 22.43 leaves a count that is too large as it is
		*count = present;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t device_get(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *out) {
	return list(shown, shown_count, count, out);
}

static ze_result_t sub_devices(ze_device_handle_t handle, uint32_t *count, ze_device_handle_t *out) {
	struct device *d = (struct device *)handle;
	for (int i = 0; i < d->tiles; i++)
		tiles[d - shown][i] = *d, tiles[d - shown][i].tiles = 0;
	return list(d->tiles ? tiles[d - shown] : NULL, d->tiles, count, out);
}

static ze_result_t properties(ze_device_handle_t handle, ze_device_properties_t *out) {
	struct device *d = (struct device *)handle;
	misbehave("query");
	*out = (ze_device_properties_t){
		out->stype, out->pNext, is(d->type, "gpu") ? ZE_DEVICE_TYPE_GPU : ZE_DEVICE_TYPE_VPU, d->vendor, d->id,
		d->integrated ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0, .coreClockRate = d->serial, .maxMemAllocSize = 1u << 30,
		.numEUsPerSubslice = 16, .numSubslicesPerSlice = 4, .numSlices = 2,
		.uuid = {{0x86, 0x80, d->id, d->id >> 8, config.no_address ? d - shown : d->serial}},
	};
	strcpy(out->name, d->name);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t compute_properties(ze_device_handle_t handle, ze_device_compute_properties_t *out) {
	return out->maxTotalGroupSize = 1024, out->maxSharedLocalMemory = 65536, ZE_RESULT_SUCCESS;
}

static ze_result_t module_properties(ze_device_handle_t handle, ze_device_module_properties_t *out) {
	out->spirvVersionSupported = ZE_MAKE_VERSION(1, 2);
	out->flags = ZE_DEVICE_MODULE_FLAG_FP16 | (((struct device *)handle)->fp64 ? ZE_DEVICE_MODULE_FLAG_FP64 : 0);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t queue_groups(ze_device_handle_t handle, uint32_t *count, ze_command_queue_group_properties_t *out) {
	if (out)
		out->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE, out->numQueues = 1;
	return *count = 1, ZE_RESULT_SUCCESS;
}

static ze_result_t memory_properties(ze_device_handle_t handle, uint32_t *count, ze_device_memory_properties_t *out) {
	if (out)
		out->totalSize = (uint64_t)((struct device *)handle)->gib << 30;
	return *count = 1, ZE_RESULT_SUCCESS;
}

static ze_result_t pci_properties(ze_device_handle_t handle, ze_pci_ext_properties_t *out) {
	return address((struct device *)handle, (uint32_t *)&out->address) ? ZE_RESULT_SUCCESS
		: ZE_RESULT_ERROR_UNINITIALIZED;
}

static ze_result_t root_device(ze_device_handle_t handle, ze_device_handle_t *out) {
	return *out = NULL, ZE_RESULT_SUCCESS;
}

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t *table) {
	return table->pfnInit = init, ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t *table) {
	table->pfnGet = driver_get, table->pfnGetApiVersion = api_version, table->pfnGetProperties = driver_properties;
	table->pfnGetExtensionProperties = extensions, table->pfnGetExtensionFunctionAddress = extension_address;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version, ze_device_dditable_t *table) {
	enum { ROOT_DEVICE_SLOT = 18 }; // newer than Debian's headers
	table->pfnGet = device_get, table->pfnGetSubDevices = sub_devices, table->pfnGetProperties = properties;
	table->pfnGetComputeProperties = compute_properties, table->pfnGetModuleProperties = module_properties;
	table->pfnGetCommandQueueGroupProperties = queue_groups, table->pfnGetMemoryProperties = memory_properties;
	table->pfnPciGetPropertiesExt = pci_properties;
	if (version >= ZE_MAKE_VERSION(1, 7))
		((void **)table)[ROOT_DEVICE_SLOT] = root_device;
	return ZE_RESULT_SUCCESS;
}

ze_result_t empty_table(ze_api_version_t version, void *table) { return ZE_RESULT_SUCCESS; }
