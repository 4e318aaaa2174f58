/* A container image, as an OCI layout or from `docker save`: its layers, lowest first. */
#include "archive/source/blobs.h"
#include "archive/source/kinds.h"
#include "archive/stream/ustar.h"
#include "common/lines.h"

#include <fcntl.h>
#include <json.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_MANIFESTS 4096
#define MAX_LAYERS 4096
#define ID_DIGITS 64
#define NAME_BYTES 256

struct container {
	struct blobs blobs;
	const char *wanted;  /* or NULL */
	json_object *layers; /* of the image that was chosen: paths, or descriptors */
	json_object *config; /* from `docker save`: the path of its configuration; else NULL */
	bool is_ambiguous;
	char choices[600];
};

/* An entry of an index that is yet to be looked at. */
struct descriptor {
	json_object *object;
	const char *name; /* its own, or that of an index above it */
};

struct blob_name {
	char text[NAME_BYTES];
};

static json_object *
member_of(json_object *object, const char *key)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

/* "" unless it is a string. */
static const char *
text_of(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static size_t
length_of(json_object *value)
{
	return json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0;
}

/* Of a digest such as "sha256:HEX"; "" if it is none. */
static struct blob_name
digest_name(const char *digest)
{
	size_t colon = strcspn(digest, ":");
	struct blob_name name = {""};

	if (digest[colon] == ':')
		snprintf(name.text, sizeof(name.text), "blobs/%.*s/%s", (int)colon, digest,
		    digest + colon + 1);
	return name;
}

/* Of a path, or of a descriptor with a digest. */
static struct blob_name
blob_name(json_object *value)
{
	struct blob_name name = digest_name(text_of(member_of(value, "digest")));

	if (name.text[0] == '\0')
		snprintf(name.text, sizeof(name.text), "%s", text_of(value));
	return name;
}

static json_object *
parse(const struct container *container, const char *name, struct fsimg_error *err)
{
	char *text = blob_text(&container->blobs, name, err);
	json_object *document =
	    text != NULL ? json_tokener_parse(text + mark_length(text, strlen(text))) : NULL;

	if (text != NULL && document == NULL)
		error_set(err, FSIMG_INVALID, "it is not JSON");
	if (document == NULL)
		error_prefix(err, "%s", name);
	free(text);
	return document;
}

/* A name may leave out its registry and namespace, or all but its tag. */
static bool
is_called(const char *name, const char *wanted)
{
	size_t length = strlen(name), tail = strlen(wanted);

	return tail <= length && strcmp(name + length - tail, wanted) == 0 &&
	    (tail == length || strchr("/:", name[length - tail - 1]) != NULL);
}

/* One image may have several names. */
static void
offer(struct container *container, json_object *layers, const char *name, const char *platform)
{
	const char *wanted = container->wanted;
	size_t used = strlen(container->choices);
	char both[2 * NAME_BYTES];

	snprintf(both, sizeof(both), "%s%s%s", name, *name != '\0' && *platform != '\0' ? "@" : "",
	    platform);
	snprintf(container->choices + used, sizeof(container->choices) - used, "%s%s",
	    used > 0 ? ", " : "", *both != '\0' ? both : "one with no name");
	if (wanted != NULL && !is_called(name, wanted) && !is_called(platform, wanted) &&
	    !is_called(both, wanted))
		return;
	if (container->layers == NULL)
		container->layers = json_object_get(layers);
	else if (!json_object_equal(container->layers, layers))
		container->is_ambiguous = true;
}

/* Signatures and attestations are listed as images for the platform unknown/unknown. */
static void
offer_manifest(struct container *container, struct descriptor descriptor, json_object *layers)
{
	json_object *platform = member_of(descriptor.object, "platform");
	const char *os = text_of(member_of(platform, "os"));
	const char *variant = text_of(member_of(platform, "variant"));
	char text[NAME_BYTES] = "";

	if (*os != '\0')
		snprintf(text, sizeof(text), "%s/%s%s%s", os,
		    text_of(member_of(platform, "architecture")), *variant != '\0' ? "/" : "",
		    variant);
	if (strcmp(os, "unknown") != 0 && json_object_is_type(layers, json_type_array))
		offer(container, layers, descriptor.name, text);
}

typedef VECTOR(struct descriptor) descriptor_list;

static bool
list_manifests(
    descriptor_list *list, json_object *index, const char *inherited, struct fsimg_error *err)
{
	json_object *manifests = member_of(index, "manifests");
	size_t count = length_of(manifests);

	if (list->count + count > MAX_MANIFESTS)
		return fail(
		    err, FSIMG_LIMIT, "it is over the limit of %d manifests", MAX_MANIFESTS);
	if (!vector_reserve(list, count, err))
		return false;
	for (size_t i = 0; i < count; i++) {
		json_object *object = json_object_array_get_idx(manifests, i);
		json_object *notes = member_of(object, "annotations");
		const char *name = text_of(member_of(notes, "io.containerd.image.name"));

		if (*name == '\0')
			name = text_of(member_of(notes, "org.opencontainers.image.ref.name"));
		list->items[list->count++] = (struct descriptor){
		    json_object_get(object), *inherited != '\0' ? inherited : name};
	}
	return true;
}

/* An index for several platforms is often saved with the blobs of only one. */
static bool
survey_layout(struct container *container, struct fsimg_error *err)
{
	descriptor_list list = {0};
	json_object *document = parse(container, "index.json", err);
	bool ok = document != NULL && list_manifests(&list, document, "", err);
	size_t listed = list.count;

	json_object_put(document);
	for (size_t i = 0; ok && i < list.count; i++) {
		struct descriptor descriptor = list.items[i];
		struct blob_name name = blob_name(descriptor.object);

		if (i >= listed && !blobs_have(&container->blobs, name.text))
			continue;
		document = parse(container, name.text, err);
		ok = document != NULL && list_manifests(&list, document, descriptor.name, err);
		offer_manifest(container, descriptor, member_of(document, "layers"));
		json_object_put(document);
	}
	for (size_t i = 0; i < list.count; i++)
		json_object_put(list.items[i].object);
	free(list.items);
	return ok;
}

/* A layer may have a manifest.json of its own, which offers nothing. */
static bool
survey_saved(struct container *container, struct fsimg_error *err)
{
	json_object *images = parse(container, "manifest.json", err);

	if (images == NULL)
		return err->code == FSIMG_INVALID || err->code == FSIMG_LIMIT;
	for (size_t i = 0; i < length_of(images); i++) {
		json_object *image = json_object_array_get_idx(images, i);
		json_object *layers = member_of(image, "Layers");
		json_object *tags = member_of(image, "RepoTags");

		if (!json_object_is_type(layers, json_type_array))
			continue;
		if (length_of(tags) == 0)
			offer(container, layers, "", "");
		for (size_t tag = 0; tag < length_of(tags); tag++)
			offer(container, layers, text_of(json_object_array_get_idx(tags, tag)), "");
		if (container->layers == layers)
			container->config = json_object_get(member_of(image, "Config"));
	}
	json_object_put(images);
	return true;
}

static bool
is_image_member(const char *name)
{
	static const char *const starts[] = {
	    "blobs/", "index.json", "manifest.json", "oci-layout", "repositories", "ingest/"};

	for (size_t i = 0; i < sizeof(starts) / sizeof(starts[0]); i++) {
		if (strncmp(name, starts[i], strlen(starts[i])) == 0)
			return true;
	}
	return strspn(name, "0123456789abcdef") == ID_DIGITS;
}

/* Only such an archive is worth a temporary copy. */
static bool
starts_like_image(const struct chunk *head)
{
	struct fsimg_build_entry file;
	struct ustar_path path;

	for (size_t at = 0; at + TAR_BLOCK_BYTES <= head->length; at += TAR_BLOCK_BYTES) {
		if (!ustar_decode(head->bytes + at, &file, &path))
			continue;

		const char *name = file.path + (strncmp(file.path, "./", 2) == 0 ? 2 : 0);

		if (*name != '\0')
			return is_image_member(name);
	}
	return false;
}

/* The descriptor is shared with the feed, which must find it where it was. */
static bool
index_archive(struct fsimg_source *source, struct blobs *blobs, struct fsimg_error *err)
{
	off_t at = lseek(blobs->fd, 0, SEEK_CUR);

	return blobs_index(blobs, at - (off_t)input_bytes_read(source->input), err) &&
	    (lseek(blobs->fd, at, SEEK_SET) == at || fail_errno(err, FSIMG_IO, "cannot seek"));
}

static bool
check_choice(const struct container *container, struct fsimg_error *err)
{
	if (container->is_ambiguous)
		return fail_advising(err, FSIMG_AMBIGUOUS, FSIMG_ADVISE_CHOOSE_IMAGE,
		    "it holds several images: %s", container->choices);
	if (container->choices[0] == '\0')
		return fail(err, FSIMG_NOT_FOUND, "its index leads to no image");
	if (container->layers == NULL)
		return fail(err, FSIMG_NOT_FOUND, "it holds no image '%s', only: %s",
		    container->wanted, container->choices);
	return length_of(container->layers) <= MAX_LAYERS ||
	    fail(err, FSIMG_LIMIT, "it is over the limit of %d layers", MAX_LAYERS);
}

bool
container_open(struct fsimg_source *source, struct fsimg_error *err)
{
	bool is_archive = source->kind == FSIMG_SOURCE_ARCHIVE;

	if (is_archive && !input_can_seek(source->input)) {
		if (!starts_like_image(&source->head))
			return true;
		if (!source_make_seekable(source, err))
			return false;
	}

	struct container *container = source->container = allocate(1, sizeof(*container), err);

	if (container == NULL)
		return false;

	struct blobs *blobs = &container->blobs;

	container->wanted = source->options.oci_image;
	if ((blobs->fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return fail_errno(err, FSIMG_IO, "cannot open");
	if (is_archive && !index_archive(source, blobs, err))
		return false;

	bool is_layout = blobs_have(blobs, "oci-layout");

	if (is_layout ? !survey_layout(container, err)
		      : blobs_have(blobs, "manifest.json") && !survey_saved(container, err))
		return false;
	if (is_layout || container->choices[0] != '\0') {
		source->kind = FSIMG_SOURCE_CONTAINER;
		return check_choice(container, err);
	}
	container_close(container);
	source->container = NULL;
	return true;
}

void
container_close(struct container *container)
{
	if (container == NULL)
		return;
	if (container->blobs.fd >= 0)
		close(container->blobs.fd);
	blobs_free(&container->blobs);
	json_object_put(container->layers);
	json_object_put(container->config);
	free(container);
}

static bool
read_layer(struct fsimg_source *source, const char *name, const char *unpacked_name,
    struct fsimg_error *err)
{
	struct blob blob;

	if (!blob_open(&source->container->blobs, name, &blob, &source->options.listener, err) ||
	    !source_feed_part(source, blob.fd, blob.length, err))
		return false;
	source->is_vouched_for = blob_has_digest(name);
	if (!source->is_vouched_for && !input_is_compressed(source->input) &&
	    !blob_check_digest(&blob, unpacked_name, &source->options.listener, err))
		return false;
	if (source->is_vouched_for && source->head.length == 0)
		return true;
	return unpacker_open(source, err) && read_archive(source, err);
}

/* The configuration has the digest of each layer as it is unpacked. */
bool
read_container(struct fsimg_source *source, struct fsimg_error *err)
{
	const struct container *container = source->container;
	json_object *layers = container->layers, *config = NULL;
	bool ok = container->config == NULL ||
	    (config = parse(container, text_of(container->config), err)) != NULL;
	json_object *digests = member_of(member_of(config, "rootfs"), "diff_ids");

	if (ok && digests != NULL && length_of(digests) != length_of(layers))
		ok = fail(err, FSIMG_INVALID,
		    "its manifest has %zu layers, and its configuration %zu", length_of(layers),
		    length_of(digests));
	for (; ok && source->layer < length_of(layers); source->layer++) {
		struct blob_name name = blob_name(json_object_array_get_idx(layers, source->layer));
		struct blob_name unpacked = digest_name(digests == NULL
			? ""
			: text_of(json_object_array_get_idx(digests, source->layer)));

		ok = read_layer(source, name.text, unpacked.text, err) ||
		    fail_within(err, "layer %" PRIu32 ", %s", source->layer + 1, name.text);
	}
	json_object_put(config);
	return ok;
}
