/* Virtual machines' disks. qemu makes them, changes them, and knows their formats. */
#ifndef IO_CONTAINER_VM_H
#define IO_CONTAINER_VM_H

#include "io/container/container.h"

struct device *vm_open(struct unpacking *how, struct fsimg_error *err);
bool vm_pack(struct device *from, const struct packing *how, struct fsimg_error *err);

/* qemu changes the size of no other kind than qcow2. */
bool vm_can_resize(const struct container *kind);

/* As in struct vm_survey, for the virtual disk in this stack. NULL too if there is none. */
const char *vm_keeper_of_past(const struct device *top);

#endif
