/* Names the JavaScript frames of samples. */
#pragma once

struct functions;
struct naming;
struct sample;

struct namer *namer_new(struct functions *functions);
void namer_free(struct namer *namer);
void namer_name(struct namer *namer, const struct sample *sample, struct naming *naming);
