// im2col and col2im. T0 is the type of the images and T1 that of the columns.
#include "cuda/kernels/patches.h"
#include "cuda/kernels/prelude.cuh"

INLINE int64_t tap_count(const PatchArguments &a) {
    return a.depth.kernel * a.height.kernel * a.width.kernel;
}

// The input that a tap of an output reads, or -1 in the padding.
INLINE int64_t input_at(const PatchAxis &axis, int64_t output, int64_t tap) {
    int64_t input = output * axis.stride - axis.padding + tap * axis.dilation;
    return input >= 0 && input < axis.input ? input : -1;
}

// The output whose tap reads an input, or -1.
INLINE int64_t output_at(const PatchAxis &axis, int64_t input, int64_t tap) {
    int64_t start = input + axis.padding - tap * axis.dilation;
    if (start < 0 || start % axis.stride)
        return -1;
    return start / axis.stride < axis.output ? start / axis.stride : -1;
}

// A thread copies one channel's patch.
GLOBAL(gather_patches, PatchArguments) {
    int64_t row_length = a.image_count * a.count;
    FOR_EACH_ITEM (item, a.channels * row_length) {
        int64_t channel = item / row_length, column = item % row_length;
        int64_t position = a.first + column % a.count, line = position / a.width.output;
        int64_t out_z = line / a.height.output, out_y = line % a.height.output;
        int64_t out_x = position % a.width.output;
        const T0 *plane =
            (const T0 *)a.images + column / a.count * a.image_stride + channel * a.channel_stride;
        T1 *to = (T1 *)a.columns + channel * tap_count(a) * row_length + column;
        for (int64_t i = 0; i < a.depth.kernel; i++)
            for (int64_t j = 0; j < a.height.kernel; j++)
                for (int64_t k = 0; k < a.width.kernel; k++, to += row_length) {
                    int64_t z = input_at(a.depth, out_z, i), y = input_at(a.height, out_y, j);
                    int64_t x = input_at(a.width, out_x, k);
                    int64_t pixel = (z * a.height.input + y) * a.width.input + x;
                    *to = (z | y | x) < 0 ? T1{} : convert<T1>(plane[pixel * a.pixel_stride]);
                }
    }
}

// A thread collects what falls on one element of an image, so nothing collides.
GLOBAL(scatter_patches, PatchArguments) {
    int64_t row_length = a.image_count * a.count;
    int64_t pixels = a.depth.input * a.height.input * a.width.input;
    FOR_EACH_ITEM (item, a.image_count * a.channels * pixels) {
        int64_t pixel = item % pixels, line = pixel / a.width.input;
        int64_t channel = item / pixels % a.channels, image = item / pixels / a.channels;
        const T1 *from =
            (const T1 *)a.columns + channel * tap_count(a) * row_length + image * a.count;
        T0 *to = (T0 *)a.images + image * a.image_stride + channel * a.channel_stride +
                 pixel * a.pixel_stride;
        auto sum = convert<Arithmetic<T1>>(*to);
        for (int64_t i = 0; i < a.depth.kernel; i++) {
            int64_t z = output_at(a.depth, line / a.height.input, i);
            for (int64_t j = 0; j < a.height.kernel; j++) {
                int64_t y = output_at(a.height, line % a.height.input, j);
                for (int64_t k = 0; k < a.width.kernel; k++, from += row_length) {
                    int64_t x = (z | y) < 0 ? -1 : output_at(a.width, pixel % a.width.input, k);
                    int64_t column = (z * a.height.output + y) * a.width.output + x - a.first;
                    if (x >= 0 && column >= 0 && column < a.count)
                        sum = sum + widen(from[column]);
                }
            }
        }
        *to = convert<T0>(sum);
    }
}
