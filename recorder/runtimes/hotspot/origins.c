#include "recorder/runtimes/hotspot/origins.h"

enum {
	MOST_CLASSES_VISITED = 32 << 10
};

static bool location_of(struct oops *oops, uint64_t mirror, char out[LONGEST_LOCATION])
{
	uint64_t domain = oops_follow(oops, mirror, FIELD_CLASS_DOMAIN),
		 source = oops_follow(oops, domain, FIELD_DOMAIN_SOURCE);
	return oops_string(oops, oops_follow(oops, source, FIELD_SOURCE_LOCATION), out,
			   LONGEST_LOCATION);
}

static void find_launcher(struct origins *origins)
{
	const struct vm *vm = origins->oops->vm;
	if (!origins->next_class) {
		uint64_t boot =
			vm_word(vm, vm_word(vm, vm->at.object_class) + vm->at.class_loader_data);
		origins->next_class = vm_word(vm, boot + vm->at.loader_classes);
	}
	for (; origins->next_class && origins->classes_visited < MOST_CLASSES_VISITED;
	     origins->classes_visited++) {
		if (vm_class_is(vm, origins->next_class, "sun/launcher/LauncherHelper")) {
			origins->launcher = origins->next_class;
			return;
		}
		uint64_t next = vm_word(vm, origins->next_class + vm->at.class_next);
		if (remote_is_spent(vm->remote))
			return;
		origins->next_class = next;
	}
}

void origins_find_main(struct origins *origins)
{
	if (!origins->launcher)
		find_launcher(origins);
	if (origins->launcher && !*origins->main_location)
		location_of(origins->oops,
			    oops_follow_static(origins->oops, origins->launcher, FIELD_MAIN_CLASS),
			    origins->main_location);
}

/* The loader alone does not tell: -Xbootclasspath/a and agents add to the boot loader's classes. */
static bool is_in_jdk_package(const char *name)
{
	static const char *const starts[] = { "java/",    "javax/",    "jdk/",
					      "sun/",     "com/sun/",  "org/w3c/",
					      "org/xml/", "org/ietf/", "org/jcp/" };
	ARRAY_EACH(start, starts)
		if (text_starts_with(name, *start))
			return true;
	return false;
}

static bool has_jdk_loader(const struct oops *oops, uint64_t class)
{
	const struct vm *vm = oops->vm;
	uint64_t data = vm_word(vm, class + vm->at.class_loader_data), handle;
	if (!remote_read(vm->remote, data + vm->at.loader_object, &handle, sizeof(handle)))
		return false;
	uint64_t loader = oops_from_handle(oops, data + vm->at.loader_object);
	return !handle || vm_class_is(vm, oops_class(oops, loader),
				      "jdk/internal/loader/ClassLoaders$PlatformClassLoader");
}

static enum origin origin_of_location(struct origins *origins, const char *location)
{
	if (strstr(location, "BOOT-INF/classes") || strstr(location, "WEB-INF/classes"))
		return ORIGIN_OWN;
	if (strstr(location, "BOOT-INF/lib/") || strstr(location, "WEB-INF/lib/"))
		return ORIGIN_DEPENDENCY;
	const char *ending = strrchr(location, '.');
	if (!ending || (strcmp(ending, ".jar") != 0 && strcmp(ending, ".jar!/") != 0))
		return ORIGIN_OWN;
	origins_find_main(origins);
	return *origins->main_location && strcmp(location, origins->main_location) != 0
		       ? ORIGIN_DEPENDENCY
		       : ORIGIN_OWN;
}

enum origin origins_of_class(struct origins *origins, uint64_t class, const char *name)
{
	struct oops *oops = origins->oops;
	/* No other loader may define a class there. */
	if (text_starts_with(name, "java/") ||
	    (is_in_jdk_package(name) && has_jdk_loader(oops, class)))
		return ORIGIN_STANDARD;
	/* Proxies, reflection's accessors and the JDK's tools have the application's loaders. */
	if (text_starts_with(name, "jdk/") || text_starts_with(name, "com/sun/proxy/") ||
	    text_starts_with(name, "com/sun/tools/"))
		return ORIGIN_DEPENDENCY;
	char location[LONGEST_LOCATION];
	uint64_t mirror = oops_from_handle(oops, class + oops->vm->at.class_mirror);
	return location_of(oops, mirror, location) ? origin_of_location(origins, location)
						   : ORIGIN_OWN;
}
