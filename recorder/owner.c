#include "recorder/owner.h"

#include <grp.h>
#include <pwd.h>

#if defined(WHYWAIT_STATIC) && defined(__GLIBC__)
#include <nss.h>

/* A static glibc would load the host's modules for LDAP or systemd, which fit only its own glibc.
 */
static void choose_databases(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
#else
static void choose_databases(void)
{
}
#endif

static struct error *read_id(const char *variable, unsigned *id_out)
{
	const char *text = getenv(variable) ?: "";
	char *end;
	unsigned long id = strtoul(text, &end, 10);
	if (end == text || *end || id >= UINT32_MAX)
		return error_hint(
			error_new(ERROR_SYSTEM, "%s is '%s', not a number", variable, text),
			"unset SUDO_UID to run the command as root");
	*id_out = id;
	return NULL;
}

static void adopt_account(struct owner *owner, const struct passwd *account)
{
	int count = 0;
	getgrouplist(account->pw_name, owner->gid, owner->groups.items, &count);
	VECTOR_RESERVE(&owner->groups, (size_t)count);
	if (getgrouplist(account->pw_name, owner->gid, owner->groups.items, &count) >= 0)
		owner->groups.count = count;
	setenv("HOME", account->pw_dir, true);
	setenv("USER", account->pw_name, true);
	setenv("LOGNAME", account->pw_name, true);
}

struct error *owner_find(struct owner *owner)
{
	*owner = (struct owner){ .uid = geteuid(), .gid = getegid() };
	if (owner->uid != 0 || !getenv("SUDO_UID"))
		return NULL;
	TRY(read_id("SUDO_UID", &owner->uid));
	choose_databases();
	const struct passwd *account = getpwuid(owner->uid);
	if (account && !getenv("SUDO_GID"))
		owner->gid = account->pw_gid;
	else
		TRY(read_id("SUDO_GID", &owner->gid));
	owner->is_other = owner->uid != 0;
	owner->lacks_account = owner->is_other && !account;
	VECTOR_PUSH(&owner->groups, owner->gid);
	if (account && owner->is_other)
		adopt_account(owner, account);
	return NULL;
}

void owner_release(struct owner *owner)
{
	free(owner->groups.items);
}

bool owner_become(const struct owner *owner)
{
	return !owner->is_other || (setgroups(owner->groups.count, owner->groups.items) == 0 &&
				    setresgid(owner->gid, owner->gid, owner->gid) == 0 &&
				    setresuid(owner->uid, owner->uid, owner->uid) == 0);
}
