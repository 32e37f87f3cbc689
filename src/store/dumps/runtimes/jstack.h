/* What the parts of the reader of Java's thread dumps share. */
#pragma once

#include "store/dumps/dump.h"

/* Adds the frame that follows "at ". False if it is none. Changes the text. */
bool java_frame_add(Dump *dump, char *text);

/* What the frames of the dump's thread show it to wait in. It has no name if they show no wait. */
Call java_frames_wait(const Dump *dump);
