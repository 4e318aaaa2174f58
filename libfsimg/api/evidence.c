#include "base/memory.h"
#include "image/stack.h"
#include "io/container/ewf.h"

bool
fsimg_verify_evidence(const char *path, const struct fsimg_open_options *options,
    const char **hashes, struct fsimg_error *err)
{
	struct fsimg_open_options given;
	struct image_stack image = {0};
	bool ok = copy_options(&given, sizeof(given), options, err) &&
	    image_stack_open(&image,
		&(struct image_request){
		    .path = path, .given = given.image, .use = IMAGE_PEEK, .opening = &given},
		err);

	*hashes = NULL;
	if (ok && image.container != NULL && image.container->family == CONTAINER_EVIDENCE)
		ok = ewf_verify(image.unpacked, &given.listener, hashes, err);
	image_stack_close(&image);
	return ok;
}
