#include <fsimg/report.h>
#include <string.h>

void
fsimg_report_begin(const struct fsimg_report *report, enum fsimg_shape shape, const char *name)
{
	report->begin(report->context, shape, name);
}

void
fsimg_report_end(const struct fsimg_report *report)
{
	report->end(report->context);
}

void
fsimg_report_number(
    const struct fsimg_report *report, const char *name, enum fsimg_kind kind, uint64_t number)
{
	struct fsimg_value value = {.name = name, .kind = kind, .number = number};

	report->value(report->context, &value);
}

void
fsimg_report_numbers(const struct fsimg_report *report, const char *name, enum fsimg_kind kind,
    const uint64_t *numbers, size_t count)
{
	static const uint64_t none[1];
	struct fsimg_value value = {
	    .name = name, .kind = kind, .numbers = count > 0 ? numbers : none, .length = count};

	report->value(report->context, &value);
}

void
fsimg_report_real(const struct fsimg_report *report, const char *name, double real)
{
	struct fsimg_value value = {.name = name, .kind = FSIMG_REAL, .real = real};

	report->value(report->context, &value);
}

void
fsimg_report_text(const struct fsimg_report *report, const char *name, const char *text)
{
	struct fsimg_value value = {
	    .name = name, .kind = FSIMG_TEXT, .text = text, .length = strlen(text)};

	report->value(report->context, &value);
}
