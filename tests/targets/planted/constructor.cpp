// Build: g++ -O2 -g
// A constructor that looks innocent, run once for every pixel.
#include <cstdio>
#include <cstring>

template <typename T> class Buffer
{
  public:
    Buffer(size_t width, size_t height) : width_(width), height_(height)
    {
        update_memory(true); // BLAME
    }
    ~Buffer()
    {
        delete[] data_;
    }
    T &at(size_t i)
    {
        return data_[i];
    }

  private:
    __attribute__((noipa)) void update_memory(bool clear)
    {
        data_ = new T[width_ * height_];
        if (clear)
            std::memset(data_, 0, width_ * height_ * sizeof(T)); // BLAME
    }
    T *data_ = nullptr;
    size_t width_, height_;
};

__attribute__((noipa)) static float local_contrast(int x, int y)
{
    Buffer<float> window(160, 120); // BLAME
    window.at(0) = x * 0.5f + y;
    return window.at(0);
}

int main()
{
    std::puts("ready");
    std::fflush(stdout);
    volatile float score = 0;
    for (int y = 0;; y = (y + 1) % 480)
        for (int x = 0; x < 640; x++)
            score = score + local_contrast(x, y);
}
