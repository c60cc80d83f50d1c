#include "recorder/sampler/output.h"

enum {
	CHUNK_BYTES = 512 << 10,
	COMPRESSION_LEVEL = 1,
};

static struct record_stream stream_new(enum section_type type, int window_log)
{
	ZSTD_CCtx *compressor = memory_require(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, window_log);
	return (struct record_stream){ .type = type, .compressor = compressor };
}

struct error *output_open(const struct folder *folder, struct budget *budget,
			  struct output **output_out)
{
	AUTO(output_free) struct output *output = NEW(struct output);
	*output = (struct output){
		.folder = folder,
		.budget = budget,
		.context = stream_new(SECTION_CONTEXT, 16),
		.samples = stream_new(SECTION_SAMPLES, 21),
	};
	TRY(folder_add_file(folder, FORMAT_SAMPLES_FILE, &output->file));
	*output_out = TAKE(output);
	return NULL;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	close_on_exit(&output->file.fd);
	ZSTD_freeCCtx(output->context.compressor);
	ZSTD_freeCCtx(output->samples.compressor);
	free(output->context.records.items);
	free(output->samples.records.items);
	names_release(&output->functions);
	free(output->fields.items);
	free(output->packed.items);
	error_free(output->failure);
	free(output);
}

static struct error *save(struct output *output, struct record_stream *stream)
{
	ZSTD_inBuffer in = { stream->records.items, stream->records.count, 0 };
	VECTOR_RESERVE(&output->packed, ZSTD_compressBound(in.size));
	ZSTD_outBuffer out = { output->packed.items, output->packed.capacity, 0 };
	size_t left = ZSTD_compressStream2(stream->compressor, &out, &in, ZSTD_e_flush);
	if (left)
		return error_new(ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(left));
	SCOPED(vector_release) byte_vector fields = { 0 };
	fields_put_number(&fields, in.size);
	fields_put_bytes(&fields, out.dst, out.pos);
	output->stopped = !budget_spend(output->budget, fields.count + FORMAT_SECTION_HEADER_SIZE,
					&output->grace_used);
	return output->stopped ? NULL : section_write(&output->file, stream->type, &fields);
}

static void flush_stream(struct output *output, struct record_stream *stream)
{
	if (stream->records.count && !output->stopped && (output->failure = save(output, stream))) {
		budget_fail(output->budget, output->failure);
		output->stopped = true;
	}
	stream->records.count = 0;
}

void output_flush(struct output *output)
{
	/* The context first: a file cut between the two then explains every sample that it has. */
	flush_stream(output, &output->context);
	flush_stream(output, &output->samples);
}

struct error *output_finish(struct output *output)
{
	output_flush(output);
	if (output->failure)
		return TAKE(output->failure);
	TRY(section_write(&output->file, SECTION_SAMPLES_END, &output->fields));
	if (close(take_fd(&output->file.fd)) != 0)
		return error_from_errno("cannot write the recording");
	return NULL;
}

static void end_record(struct output *output, struct record_stream *stream, enum record_type type)
{
	fields_put_number(&stream->records, type);
	fields_put_bytes(&stream->records, output->fields.items, output->fields.count);
	output->fields.count = 0;
	if (stream->records.count >= CHUNK_BYTES)
		output_flush(output);
}

static void put_numbers(struct output *output, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fields_put_number(&output->fields, numbers[i]);
}

void output_numbers(struct output *output, enum record_type type, const uint64_t *numbers,
		    size_t count)
{
	put_numbers(output, numbers, count);
	end_record(output, &output->context, type);
}

void output_object(struct output *output, const char *path, const char *build_id, uint64_t size,
		   int64_t modified_ns)
{
	fields_put_text(&output->fields, path);
	fields_put_text(&output->fields, build_id);
	OUTPUT_RECORD(output, RECORD_OBJECT, size, modified_ns);
}

void output_command(struct output *output, int64_t time_ns, int32_t pid, const char *text)
{
	fields_put_text(&output->fields, text);
	OUTPUT_RECORD(output, RECORD_COMMAND, time_ns, pid);
}

static uint32_t function_number(struct output *output, const char *name)
{
	size_t known = output->functions.texts.count;
	uint32_t number = names_number(&output->functions, span_of(name));
	if (number == known) {
		fields_put_text(&output->fields, name);
		end_record(output, &output->samples, RECORD_FUNCTION);
	}
	return number;
}

void output_end_among_samples(struct output *output, enum record_type type)
{
	end_record(output, &output->samples, type);
}

static void put_naming(struct output *output, const struct sample *sample,
		       const struct naming *naming)
{
	fields_put_number(&output->fields, naming->stack.depth);
	for (size_t i = 0; i < naming->stack.depth; i++)
		fields_put_number(&output->fields, naming->stack.frames[i]);
	fields_put_text(&output->fields, ""); /* No global. */
	const uint64_t numbers[] = { sample->key, naming->low, naming->high, sample->blocker.id,
				     sample->blocker.kind };
	put_numbers(output, numbers,
		    naming->stack.depth || blocker_is_known(sample->blocker) ? ARRAY_SIZE(numbers)
									     : 1);
}

void output_sample(struct output *output, const struct sample *sample, const struct naming *naming)
{
	uint64_t functions[MAX_KERNEL_DEPTH];
	size_t depth = sample->kernel_depth;
	for (size_t i = 0; i < depth; i++)
		functions[i] = function_number(output, sample->kernel_functions[i]);

	const uint64_t head[] = { sample->time_ns, sample->kind,  sample->pid,
				  sample->tid,     sample->wakee, sample->first_argument };
	put_numbers(output, head, ARRAY_SIZE(head));
	fields_put_text(&output->fields, sample->file ?: "");
	fields_put_number(&output->fields, depth);
	put_numbers(output, functions, depth);
	fields_put_number(&output->fields, sample->known_registers);
	for (unsigned i = 0; i < SAMPLE_REGISTERS; i++)
		if (sample->known_registers >> i & 1)
			fields_put_number(&output->fields, sample->registers[i]);
	fields_put_bytes(&output->fields, sample->stack.data, sample->stack.length);
	if (sample->key || naming->stack.depth || blocker_is_known(sample->blocker))
		put_naming(output, sample, naming);
	end_record(output, &output->samples, RECORD_SAMPLE);
}

bool output_copy(struct output *output, const char *name, int fd, uint64_t size)
{
	uint64_t cost = output->folder->shelf ? 0 : size;
	if (!budget_has_room_for_copy(output->budget, cost) ||
	    !folder_add_copy(output->folder, name, fd, size))
		return false;
	output->budget->used_bytes += cost;
	return true;
}
