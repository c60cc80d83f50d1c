/*
 * All that a host's shell ever reads. The scripts have no single quote, backslash, '!' or newline,
 * so that any login shell hands them to sh unchanged.
 */
#pragma once

#include "recorder/hosts/protocol.h"

#define STATUS_NO_RECORDER 69
#define STATUS_NO_MACHINE 72
#define STATUS_NO_PLACE 73
#define STATUS_COPY_FAILED 74
#define STATUS_NO_ROOT 77
#define STATUS_NO_ROOT_TO_COPY 78

#define DIGITS_OF(number) #number
#define EXIT_WITH(status) "exit " DIGITS_OF(status)

/* clang-format off */

/* $1 is set only on this machine, to this program. */
#define FIND_RECORDER \
	"PATH=$PATH:/usr/local/bin:/usr/bin; " \
	"recorder=${1:-$(command -v whywait-record)}; "

#define RUN_AS_ROOT(command, refusal) \
	"[ \"$(id -u)\" = 0 ] && exec " command "; " \
	"sudo -n " command "; status=$?; " \
	"case $status in 1|127) " EXIT_WITH(refusal) ";; esac; exit $status; "

#define RUN_RECORDER RUN_AS_ROOT("\"$recorder\" " AGENT_OPTION, STATUS_NO_ROOT)

#define PLAIN_SCRIPT \
	FIND_RECORDER \
	"[ \"$recorder\" ] || " EXIT_WITH(STATUS_NO_RECORDER) "; " \
	RUN_RECORDER

/* $2 is RECEIVING_SCRIPT. */
#define COPYING_SCRIPT \
	FIND_RECORDER \
	"version=$(\"$recorder\" --version </dev/null 2>/dev/null); " \
	"if [ \"$version\" = \"whywait-record " WHYWAIT_VERSION "\" ]; then " RUN_RECORDER "fi; " \
	RUN_AS_ROOT("sh -c \"$2\"", STATUS_NO_ROOT_TO_COPY)

/*
 * Root itself makes the folder and writes the copy, so nobody else can change it, not even the user
 * who logged in. For the same reason TMPDIR is not heeded, and a folder that all may write to must
 * be root's and sticky. Running an empty file shows whether the mount allows programs.
 */
#define RECEIVING_SCRIPT \
	"machine=$(uname -m); " \
	"case $machine in x86_64|aarch64) ;; *) " EXIT_WITH(STATUS_NO_MACHINE) ";; esac; " \
	"folder=; " \
	"remove() { [ -z \"$folder\" ] || rm -rf \"$folder\"; folder=; }; " \
	"trap remove EXIT; " \
	"trap \"" EXIT_WITH(STATUS_COPY_FAILED) "\" HUP INT PIPE TERM; " \
	"for place in /run /var/lib /root /var/tmp /tmp; do " \
		"[ -O $place ] || continue; " \
		"case $place in */tmp) [ -k $place ] || continue;; esac; " \
		"folder=$(mktemp -d $place/whywait-copy-XXXXXX) || continue; " \
		"copy=$folder/whywait-record; " \
		"touch $copy && chmod 700 $copy && $copy && break; " \
		"remove; " \
	"done 2>/dev/null; " \
	"[ \"$folder\" ] || " EXIT_WITH(STATUS_NO_PLACE) "; " \
	"echo; echo " COPY_REQUEST " $machine; " \
	"read size && head -c \"$size\" >$copy && [ $(wc -c <$copy) = \"$size\" ] || " \
		EXIT_WITH(STATUS_COPY_FAILED) "; " \
	"echo using a copy of whywait-record in $folder, which is removed afterwards >&2; " \
	"$copy " AGENT_OPTION " || " EXIT_WITH(STATUS_COPY_FAILED)

/* clang-format on */
