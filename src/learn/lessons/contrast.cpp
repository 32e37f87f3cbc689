// Scores the contrast of an image, for ever.
#include <algorithm>
#include <vector>

class Buffer
{
  public:
    Buffer(int width, int height) : pixels(width * height)
    {
    }
    std::vector<float> pixels;
};

static float brightness(int x, int y)
{
    return (x * 31 + y * 17) % 256;
}

static float local_contrast(int x, int y)
{
    Buffer window(640, 480);
    for (int i = 0; i < 9; i++)
        window.pixels[i] = brightness(x + i % 3, y + i / 3);
    auto range = std::minmax_element(&window.pixels[0], &window.pixels[9]);
    return *range.second - *range.first;
}

int main()
{
    for (volatile float score = 0;;)
        for (int y = 0; y < 480; y++)
            for (int x = 0; x < 640; x++)
                score = score + local_contrast(x, y);
}
