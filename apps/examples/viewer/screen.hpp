// All that the viewer asks of SDL: a window to draw in, and what the user does there.
#pragma once

#include <SDL2/SDL.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
#include <volfilter/volfilter.hpp>

/// The mouse, with its left button down.
struct Drag {
    SDL_Point from;  ///< where the button was pressed
    SDL_Point at;
    SDL_Point by;  ///< since the last one

    bool began_in(const SDL_Rect& area) const { return SDL_PointInRect(&from, &area) == SDL_TRUE; }
};

class Screen {
public:
    Screen(int width, int height) {
        if (SDL_Init(SDL_INIT_VIDEO) == 0)
            window_ = SDL_CreateWindow("", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, width, height, 0);
        require(window_ != nullptr);
    }
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen() { SDL_Quit(); }

    bool is_open() const { return is_open_; }

    /// Waits for an event, or only for a moment, and then takes all that have come. So a mouse that moves
    /// faster than frames are drawn builds no queue.
    std::vector<Drag> drags(bool waits_long) {
        std::vector<Drag> found;
        SDL_Event event;
        for (int got = SDL_WaitEventTimeout(&event, waits_long ? -1 : 5); got != 0;
             got = SDL_PollEvent(&event)) {
            if (event.type == SDL_MOUSEBUTTONDOWN && event.button.button == SDL_BUTTON_LEFT) {
                pressed_ = last_ = {event.button.x, event.button.y};
                found.push_back({pressed_, last_, {}});
            } else if (event.type == SDL_MOUSEMOTION && (event.motion.state & SDL_BUTTON_LMASK) != 0) {
                const SDL_Point at{event.motion.x, event.motion.y};
                found.push_back({pressed_, at, {at.x - last_.x, at.y - last_.y}});
                last_ = at;
            } else if (event.type == SDL_QUIT ||
                       (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE)) {
                is_open_ = false;
            }
        }
        return found;
    }

    /// A texture of colour is mapped as red, green, blue and opacity, which SDL takes as it is.
    void draw(const volfilter::Texture& picture, SDL_Rect area) {
        const auto texels = picture.map_read<std::uint32_t>();
        const std::unique_ptr<SDL_Surface, void (*)(SDL_Surface*)> image(
            SDL_CreateRGBSurfaceWithFormatFrom(const_cast<std::uint32_t*>(texels.row(0, 0)), area.w, area.h,
                                               32, static_cast<int>(texels.row_pitch()),
                                               SDL_PIXELFORMAT_RGBA32),
            SDL_FreeSurface);
        require(image != nullptr);
        SDL_SetSurfaceBlendMode(image.get(), SDL_BLENDMODE_NONE);
        SDL_BlitSurface(image.get(), nullptr, surface(), &area);
    }

    void fill(const SDL_Rect& area, SDL_Colour colour) {
        SDL_FillRect(surface(), &area, SDL_MapRGB(surface()->format, colour.r, colour.g, colour.b));
    }

    void present(const std::string& title) {
        SDL_UpdateWindowSurface(window_);
        SDL_SetWindowTitle(window_, title.c_str());
    }

private:
    static void require(bool has_worked) {
        if (!has_worked) throw std::runtime_error(SDL_GetError());
    }

    SDL_Surface* surface() {
        SDL_Surface* pixels = SDL_GetWindowSurface(window_);
        require(pixels != nullptr);
        return pixels;
    }

    SDL_Window* window_ = nullptr;
    bool is_open_ = true;
    SDL_Point pressed_{};
    SDL_Point last_{};
};
