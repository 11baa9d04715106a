#include "image_io.h" // error: cannot find the header `image_io.h`

// What the header would have declared is not reported as well.
int width(Image *image) { return image_width(image); }
