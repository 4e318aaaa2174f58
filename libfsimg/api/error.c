#include "base/error.h"

bool
fsimg_is_loss(const struct fsimg_error *err)
{
	return err->code == FSIMG_DAMAGED || err->code == FSIMG_UNREADABLE;
}

struct fsimg_advice
fsimg_error_advice(const struct fsimg_error *err)
{
	return error_advice(err);
}

struct fsimg_advice
fsimg_note_advice(const char *text)
{
	return note_advice(text);
}
