// An EGL vendor for glvnd that lists devices and draws nothing. It obeys no mask.
// A device's "word" is its render node, such as renderD129, and type=cpu is the software device.
#include "config.h"
#define EGL_NO_X11
#include <glvnd/libeglabi.h>

// SERIAL is an attribute of our own, which see_graphics.c asks for.
enum { NVIDIA = 0x10de, SERIAL = 0x7fff0001 };

static const __EGLapiExports *glvnd;

static int is_software(const struct device *d) { return is(d->type, "cpu"); }
static int has_node(const struct device *d) { return *d->word && !config.no_address && !is_software(d); }
// Mesa 22 gives a node and nothing more. NVIDIA gives a name and a UUID, even where there is no node.
static int has_name(const struct device *d) { return !is_software(d) && (d->vendor == NVIDIA || !*d->word); }

static EGLBoolean list_devices(EGLint room, EGLDeviceEXT *out, EGLint *count) {
	misbehave("init");
	*count = out && room < config.count ? room : config.count;
	for (int i = 0; out && i < *count; i++)
		out[i] = &config.devices[i];
	return EGL_TRUE;
}

static const char *device_text(EGLDeviceEXT handle, EGLint name) {
	static struct {
		char extensions[256], node[64];
	} texts[MAX_DEVICES];
	const struct device *d = handle;
	char *extensions = texts[d - config.devices].extensions, *node = texts[d - config.devices].node;
	misbehave("query");
	sprintf(node, "/dev/dri/%s", d->word);
	sprintf(extensions, "EGL_EXT_device_drm_render_node %s%s%s",
		is_software(d) ? "EGL_MESA_device_software" : "EGL_EXT_device_drm",
		has_name(d) ? " EGL_EXT_device_query_name EGL_EXT_device_persistent_id" : "",
		d->vendor == NVIDIA ? " EGL_NV_device_cuda" : "");
	switch (name) {
	case EGL_EXTENSIONS: return extensions;
	case EGL_DRM_RENDER_NODE_FILE_EXT: return has_node(d) ? node : NULL;
	case EGL_RENDERER_EXT: return has_name(d) ? d->name : NULL;
	case EGL_VENDOR: return !has_name(d) ? NULL : d->vendor == NVIDIA ? "NVIDIA" : "Simulated";
	}
	return NULL;
}

// The UUID is the one that cuda.c gives for the same serial.
static EGLBoolean device_bytes(EGLDeviceEXT handle, EGLint name, EGLint room, void *out, EGLint *size) {
	const struct device *d = handle;
	const uint8_t uuid[16] = {[2] = d->serial >> 8, d->serial};
	if (name != EGL_DEVICE_UUID_EXT || !has_name(d))
		return EGL_FALSE;
	if (out)
		memcpy(out, uuid, room < 16 ? room : 16);
	return *size = sizeof uuid, EGL_TRUE;
}

static EGLBoolean device_attribute(EGLDeviceEXT handle, EGLint name, EGLAttrib *out) {
	return name == SERIAL ? (*out = ((struct device *)handle)->serial, EGL_TRUE) : EGL_FALSE;
}

// glvnd takes each of these from the first vendor that has it, and calls it for every vendor's devices.
enum { TEXT, BYTES, ATTRIBUTE, QUERIES };
static int slots[QUERIES];

static void *of_owner(EGLDeviceEXT handle, int query) {
	glvnd->threadInit();
	__EGLvendorInfo *owner = glvnd->getVendorFromDevice(handle);
	return owner && glvnd->setLastVendor(owner) ? glvnd->fetchDispatchEntry(owner, slots[query]) : NULL;
}

static const char *route_text(EGLDeviceEXT handle, EGLint name) {
	PFNEGLQUERYDEVICESTRINGEXTPROC query = of_owner(handle, TEXT);
	return query ? query(handle, name) : NULL;
}

static EGLBoolean route_bytes(EGLDeviceEXT handle, EGLint name, EGLint room, void *out, EGLint *size) {
	PFNEGLQUERYDEVICEBINARYEXTPROC query = of_owner(handle, BYTES);
	return query && query(handle, name, room, out, size);
}

static EGLBoolean route_attribute(EGLDeviceEXT handle, EGLint name, EGLAttrib *out) {
	PFNEGLQUERYDEVICEATTRIBEXTPROC query = of_owner(handle, ATTRIBUTE);
	return query && query(handle, name, out);
}

static const struct {
	const char *name;
	void *own, *route;
} queries[QUERIES] = {
	[TEXT] = {"eglQueryDeviceStringEXT", device_text, route_text},
	[BYTES] = {"eglQueryDeviceBinaryEXT", device_bytes, route_bytes},
	[ATTRIBUTE] = {"eglQueryDeviceAttribEXT", device_attribute, route_attribute},
};

static int query_named(const char *name) {
	int query = 0;
	while (query < QUERIES && !is(queries[query].name, name))
		query++;
	return query;
}

static void *find_route(const char *name) {
	return query_named(name) < QUERIES ? queries[query_named(name)].route : NULL;
}

static void set_slot(const char *name, int slot) {
	if (query_named(name) < QUERIES)
		slots[query_named(name)] = slot;
}

static const char *client_text(EGLDisplay display, EGLint name) {
	return name == EGL_EXTENSIONS ? "EGL_EXT_device_base EGL_EXT_device_enumeration EGL_EXT_device_query" : NULL;
}

static EGLint last_error(void) { return EGL_SUCCESS; }
static void *refuse(void) { return NULL; }
static EGLBoolean supports(EGLenum api) { return EGL_TRUE; }

static void *find(const char *name) {
	if (query_named(name) < QUERIES)
		return queries[query_named(name)].own;
	if (is(name, "eglQueryDevicesEXT"))
		return list_devices;
	if (is(name, "eglQueryString"))
		return client_text;
	if (is(name, "eglGetError"))
		return last_error;
	return strncmp(name, "egl", 3) ? NULL : refuse; // glvnd drops a vendor that lacks a core function
}

EGLBoolean __egl_Main(uint32_t version, const __EGLapiExports *exports, __EGLvendorInfo *vendor,
		__EGLapiImports *imports) {
	glvnd = exports;
	imports->getPlatformDisplay = (void *)refuse, imports->getSupportsAPI = supports;
	imports->getProcAddress = find, imports->getDispatchAddress = find_route, imports->setDispatchIndex = set_slot;
	return EGL_TRUE;
}
