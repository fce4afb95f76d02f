// A Vulkan driver that answers queries and runs nothing. Like the real ones, it obeys no mask.
// "platform" replaces the driver's name, and "version 23.1.0" its version, as an update would.
#include "config.h"
#define VK_NO_PROTOTYPES
#include <vulkan/vk_icd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define EACH_LINK(link, head) for (VkBaseOutStructure *link = (head)->pNext; link; link = link->pNext)

enum { NVIDIA = 0x10de, AMD = 0x1002, API_VERSION = VK_MAKE_API_VERSION(0, 1, 3, 230) };

static const struct device *device_of(VkPhysicalDevice handle) { return (const struct device *)handle; }

static VkResult give(const void *items, uint32_t present, size_t size, uint32_t *count, void *out) {
	if (!out || *count > present)
		*count = present;
	if (out)
		memcpy(out, items, *count * size);
	return *count < present ? VK_INCOMPLETE : VK_SUCCESS;
}

// A loader keeps its own pointer at the start of each handle.
static void *new_handle(void) {
	void *handle = malloc(sizeof(VK_LOADER_DATA));
	return set_loader_magic_value(handle), handle;
}

static VkResult instance_version(uint32_t *out) { return *out = API_VERSION, VK_SUCCESS; }

static VkResult instance_extensions(const char *layer, uint32_t *count, VkExtensionProperties *out) {
	static const VkExtensionProperties all[] = {{"VK_KHR_get_physical_device_properties2", 2},
		{"VK_KHR_external_memory_capabilities", 1}};
	return give(all, COUNT(all), sizeof *all, count, out);
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
		VkInstance *out) {
	misbehave("init");
	return *out = new_handle(), VK_SUCCESS;
}

static void destroy(void *handle, const VkAllocationCallbacks *allocator) { free(handle); }

static VkResult physical_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *out) {
	VkPhysicalDevice all[MAX_DEVICES];
	if (is(config.fault, "billions") && !out)
		return *count = 4000000000u, VK_SUCCESS;
	for (int i = 0; i < config.count; i++)
		all[i] = (VkPhysicalDevice)&config.devices[i], set_loader_magic_value(all[i]);
	return give(all, config.count, sizeof *all, count, out);
}

static int address(const struct device *d, uint32_t out[4]) {
	return !config.no_address && sscanf(d->pci, "%x:%x:%x.%x", &out[0], &out[1], &out[2], &out[3]) == 4;
}

static VkResult device_extensions(VkPhysicalDevice handle, const char *layer, uint32_t *count,
		VkExtensionProperties *out) {
	static const VkExtensionProperties all[] = {
		{"VK_KHR_driver_properties", 1}, {"VK_KHR_16bit_storage", 1}, {"VK_KHR_shader_float16_int8", 1},
		{"VK_EXT_pci_bus_info", 2},
	};
	return give(all, COUNT(all) - !address(device_of(handle), (uint32_t[4]){0}), sizeof *all, count, out);
}

// NVIDIA's number is past 2^31, which matters to the loader's settings file.
static uint32_t driver_version(const struct device *d, char words[VK_MAX_DRIVER_INFO_SIZE]) {
	const char *usual = d->vendor == NVIDIA ? "580.95.05" : "22.3.6";
	const char *version = is(config.version, "OpenCL 3.0") ? usual : config.version;
	unsigned major = 0, minor = 0, patch = 0;
	sscanf(version, "%u.%u.%u", &major, &minor, &patch);
	sprintf(words, "%s%s", d->vendor == NVIDIA ? "" : "Mesa ", version);
	return d->vendor == NVIDIA ? major << 22 | minor << 14 | patch << 6 : major << 22 | minor << 12 | patch;
}

static void properties(VkPhysicalDevice handle, VkPhysicalDeviceProperties *out) {
	const struct device *d = device_of(handle);
	VkPhysicalDeviceType gpu = d->integrated ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
		: VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
	misbehave("query");
	*out = (VkPhysicalDeviceProperties){
		API_VERSION, driver_version(d, (char[VK_MAX_DRIVER_INFO_SIZE]){0}), d->vendor, d->id,
		is(d->type, "cpu") ? VK_PHYSICAL_DEVICE_TYPE_CPU : gpu, .limits.maxComputeSharedMemorySize = 65536,
	};
	strcpy(out->deviceName, d->name);
	// Vulkan 1.0 has no clock rate, so the serial comes back here.
	snprintf((char *)out->pipelineCacheUUID, VK_UUID_SIZE, "sim %d", d->serial);
}

static void driver_properties(const struct device *d, VkPhysicalDeviceDriverProperties *out) {
	const char *name = "Intel open-source Mesa driver";
	out->driverID = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA;
	if (is(d->type, "cpu"))
		name = "llvmpipe", out->driverID = VK_DRIVER_ID_MESA_LLVMPIPE;
	else if (d->vendor == NVIDIA)
		name = "NVIDIA", out->driverID = VK_DRIVER_ID_NVIDIA_PROPRIETARY;
	else if (d->vendor == AMD)
		name = "radv", out->driverID = VK_DRIVER_ID_MESA_RADV;
	strcpy(out->driverName, *config.platform ? config.platform : name);
	driver_version(d, out->driverInfo);
	out->conformanceVersion = (VkConformanceVersion){1, 3};
}

// The device's UUID is the one that cuda.c gives for the same serial.
static void id_properties(const struct device *d, VkPhysicalDeviceIDProperties *out) {
	*out = (VkPhysicalDeviceIDProperties){
		out->sType, out->pNext, .deviceUUID = {[2] = d->serial >> 8, d->serial},
		.driverUUID = {d->vendor >> 8, d->vendor, [15] = 1},
	};
}

static void properties2(VkPhysicalDevice handle, VkPhysicalDeviceProperties2 *out) {
	const struct device *d = device_of(handle);
	uint32_t pci[4] = {0, 7, 7, 7}; // leftovers, for whoever asks though the extension is not listed
	address(d, pci);
	properties(handle, &out->properties);
	EACH_LINK(link, out) {
		if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES)
			id_properties(d, (void *)link);
		if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
			driver_properties(d, (void *)link);
		if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT)
			memcpy(&((VkPhysicalDevicePCIBusInfoPropertiesEXT *)link)->pciDomain, pci, sizeof pci);
		if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES)
			((VkPhysicalDeviceSubgroupProperties *)link)->subgroupSize = 32;
	}
}

static void features(VkPhysicalDevice handle, VkPhysicalDeviceFeatures *out) {
	*out = (VkPhysicalDeviceFeatures){.shaderFloat64 = device_of(handle)->fp64};
}

static void features2(VkPhysicalDevice handle, VkPhysicalDeviceFeatures2 *out) {
	features(handle, &out->features);
	EACH_LINK(link, out) {
		if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES)
			((VkPhysicalDeviceShaderFloat16Int8Features *)link)->shaderFloat16 = VK_TRUE;
		if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES) // ggml skips a device without it
			((VkPhysicalDeviceVulkan11Features *)link)->storageBuffer16BitAccess = VK_TRUE;
		if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
			((VkPhysicalDeviceVulkan12Features *)link)->shaderFloat16 = VK_TRUE;
	}
}

// The second heap is the host's, and must not count as the device's memory.
static void memory(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties *out) {
	*out = (VkPhysicalDeviceMemoryProperties){
		2, {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
			{VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1}},
		2, {{(VkDeviceSize)device_of(handle)->gib << 30, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {1 << 30}},
	};
}

static void memory2(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties2 *out) {
	memory(handle, &out->memoryProperties);
}

static void queues(VkPhysicalDevice handle, uint32_t *count, VkQueueFamilyProperties *out) {
	give(&(VkQueueFamilyProperties){VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 1}, 1, sizeof *out, count, out);
}

static void queues2(VkPhysicalDevice handle, uint32_t *count, VkQueueFamilyProperties2 *out) {
	queues(handle, count, out ? &out->queueFamilyProperties : NULL);
}

// A loader drops a driver that lacks any of the rest, and vulkaninfo opens each device.
static void format(VkPhysicalDevice handle, VkFormat which, VkFormatProperties *out) { *out = (VkFormatProperties){0}; }
static VkResult no_format(void) { return VK_ERROR_FORMAT_NOT_SUPPORTED; }

static void sparse_formats(VkPhysicalDevice handle, VkFormat which, VkImageType type, VkSampleCountFlagBits samples,
	VkImageUsageFlags usage, VkImageTiling tiling, uint32_t *count, VkSparseImageFormatProperties *out) {
	*count = 0;
}

static VkResult create_device(VkPhysicalDevice handle, const VkDeviceCreateInfo *info, const void *allocator,
		VkDevice *out) {
	return *out = new_handle(), VK_SUCCESS;
}

static PFN_vkVoidFunction find(void *handle, const char *name) {
	static const struct {
		const char *name;
		void *function;
	} table[] = {
		{"vkEnumerateInstanceVersion", instance_version},
		{"vkEnumerateInstanceExtensionProperties", instance_extensions},
		{"vkCreateInstance", create_instance},
		{"vkDestroyInstance", destroy},
		{"vkEnumeratePhysicalDevices", physical_devices},
		{"vkEnumerateDeviceExtensionProperties", device_extensions},
		{"vkGetPhysicalDeviceProperties", properties},
		{"vkGetPhysicalDeviceProperties2", properties2},
		{"vkGetPhysicalDeviceProperties2KHR", properties2},
		{"vkGetPhysicalDeviceFeatures", features},
		{"vkGetPhysicalDeviceFeatures2", features2},
		{"vkGetPhysicalDeviceFeatures2KHR", features2},
		{"vkGetPhysicalDeviceMemoryProperties", memory},
		{"vkGetPhysicalDeviceMemoryProperties2", memory2},
		{"vkGetPhysicalDeviceMemoryProperties2KHR", memory2},
		{"vkGetPhysicalDeviceQueueFamilyProperties", queues},
		{"vkGetPhysicalDeviceQueueFamilyProperties2", queues2},
		{"vkGetPhysicalDeviceQueueFamilyProperties2KHR", queues2},
		{"vkGetPhysicalDeviceFormatProperties", format},
		{"vkGetPhysicalDeviceImageFormatProperties", no_format},
		{"vkGetPhysicalDeviceSparseImageFormatProperties", sparse_formats},
		{"vkCreateDevice", create_device},
		{"vkDestroyDevice", destroy},
		{"vkGetDeviceProcAddr", find},
	};
	for (size_t i = 0; i < COUNT(table); i++)
		if (is(table[i].name, name))
			return table[i].function;
	return NULL;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) { return find(instance, name); }
VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
	return *version = *version < 5 ? *version : 5, VK_SUCCESS;
}
