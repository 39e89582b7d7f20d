// Puts a region's linked variables on the device, with all that the pointers in them lead to, and brings back what
// the region has changed. For as long as it runs, each of those pointers leads where the host's does.
#include <algorithm>
#include <cstring>
#include <string>
#include <tuple>

#include "../data/attachments.h"
#include "sections.h"

namespace acc2cu {
namespace {

constexpr char linked_name[] = "data behind pointers";

// A row of the host file's table. Types are numbered from 1, and 0 is any without such components.
struct LinkedComponent {
    int64_t owner, offset;
    // The rank of a pointer, or else minus the number of elements that lie in the owner itself.
    int64_t shape;
    int64_t element_bytes, type;
};

// Elements of one type. Steps are in bytes.
struct Objects {
    size_t first, element_bytes;
    int64_t type;
    std::vector<Dimension> dimensions = {};

    // Empty if there are none, or if the bounds are no array's.
    Extent hull() const {
        Extent all = {first, first + element_bytes};
        for (const Dimension &dimension : dimensions) {
            long reach;
            if (dimension.extent <= 0 || __builtin_mul_overflow(dimension.extent - 1, dimension.stride, &reach))
                return {first, first};
            (reach < 0 ? all.begin : all.end) += reach;
        }
        return all.begin <= first && first < all.end ? all : Extent{first, first};
    }
};

Objects target_of(const LinkedComponent &component, size_t holder) {
    const auto &array = *(const NativeArray *)holder;
    Objects target{*(const size_t *)holder, (size_t)component.element_bytes, component.type};
    for (int d = 0; d < component.shape; d++)
        target.dimensions.push_back(
            {0, array.extent(d), array.dimensions[d].stride * max<long>(array.span, component.element_bytes)});
    return target;
}

bool is_shared_with_device(size_t address) {
    const Space space = space_of((const void *)address);
    return space == Space::managed || space == Space::device;
}

// A pointer that has never been given a target may hold anything.
bool is_readable(Extent host) {
    const Dimension unbounded = {0, unknown_extent, 1};
    Array bytes(linked_name, copyin, (const void *)host.begin, 1, &unbounded, 1);
    bytes.may_end_anywhere_along(0);
    bytes.may_read({{0, (long)host.size() - 1}});
    cut_to_readable(bytes);
    return !bytes.touched.empty && hull(bytes, bytes.touched).holds(host);
}

// Host memory that lies in one piece on the device.
struct LinkedBlock {
    Extent host;
    size_t shift = 0;
    // It is on the device only for this region.
    bool is_own = false;
    // The bytes that are followed here: all of its own, and else those from its first pointer to its last.
    Extent watched = {0, 0};
    // As the device had them before, and as the region gets them.
    std::vector<char> before = {}, given = {};
};

class Links {
public:
    explicit Links(std::vector<LinkedComponent> components) : components(std::move(components)) {}

    void add_root(Objects root) { pending.push_back(std::move(root)); }

    void place(const char *file_name, const char *procedure_name, int line, bool may_change_pointers) {
        if (!offloading()) return;
        site = {(file = file_name).c_str(), (procedure = procedure_name).c_str(), line};
        changes_pointers = may_change_pointers;
        table = &data_table();
        wait(site, {});
        std::lock_guard<std::mutex> lock(table->mutex);
        find_blocks(walk());
        for (LinkedBlock &block : blocks) send(block);
    }

    bool reach(size_t address) const {
        const auto ends_before = [&](const LinkedBlock &block) { return block.host.end <= address; };
        const auto block = std::partition_point(blocks.begin(), blocks.end(), ends_before);
        return block != blocks.end() && block->host.begin <= address;
    }

    void bring_back() {
        if (!table) return;
        wait(site, {});
        std::lock_guard<std::mutex> lock(table->mutex);
        for (const LinkedBlock &block : blocks) by_device_address[block.host.begin + block.shift] = &block;
        for (LinkedBlock &block : blocks) receive(block);
        for (const LinkedBlock &block : blocks)
            if (DeviceCopy *copy = block.is_own ? table->holding(block.host) : nullptr;
                copy && !--copy->dynamic_references)
                if (!copy->structured_references) table->erase(*copy);
    }

private:
    // Returns the memory that can be reached. The device can follow managed memory as it is, unless the region
    // may make that point at a copy.
    std::vector<Extent> walk() {
        const auto is_copied = [](const Objects &root) { return !is_shared_with_device(root.first); };
        const bool enters_managed = changes_pointers && std::any_of(pending.begin(), pending.end(), is_copied);
        std::set<std::tuple<size_t, size_t, int64_t, size_t>> seen;
        std::vector<Extent> reached;
        while (!pending.empty()) {
            const Objects objects = std::move(pending.back());
            pending.pop_back();
            const Extent host = objects.hull();
            const size_t step = objects.dimensions.empty() ? 0 : objects.dimensions[0].stride;
            if (!host.begin || !host.size() || !seen.insert({host.begin, host.end, objects.type, step}).second)
                continue;
            const Space space = space_of((const void *)host.begin);
            if (space == Space::device || (space == Space::managed && !enters_managed) || !is_readable(host)) continue;
            reached.push_back(host);
            if (objects.type) visit(objects, objects.dimensions.size(), objects.first);
        }
        return reached;
    }

    void visit(const Objects &objects, size_t rank, size_t address) {
        if (!rank) return visit_components(objects.type, address);
        const Dimension &dimension = objects.dimensions[rank - 1];
        for (long at = 0; at < dimension.extent; at++) visit(objects, rank - 1, address + at * dimension.stride);
    }

    void visit_components(int64_t type, size_t object) {
        for (const LinkedComponent &component : components) {
            if (component.owner != type) continue;
            const size_t holder = object + component.offset;
            for (long at = 0; at < -component.shape; at++)
                visit_components(component.type, holder + at * component.element_bytes);
            if (component.shape >= 0 &&
                pointers.try_emplace(holder, NativeArray::bytes_of_rank(component.shape)).second)
                pending.push_back(target_of(component, holder));
        }
    }

    void find_blocks(std::vector<Extent> reached) {
        std::sort(reached.begin(), reached.end(), [](Extent a, Extent b) { return a.begin < b.begin; });
        for (size_t next = 0; next < reached.size();) {
            LinkedBlock block{reached[next++]};
            while (next < reached.size() && reached[next].begin < block.host.end)
                block.host.end = max(block.host.end, reached[next++].end);
            DeviceCopy *copy = table->holding(block.host);
            if (!copy && !table->overlapping(block.host).empty())
                fail(site,
                     "this region's pointers lead to data of which only a part is on the device; widen the clause "
                     "that put it there");
            block.is_own = !copy && !is_shared_with_device(block.host.begin);
            if (block.is_own) {
                copy = &table->insert({linked_name, acc2cu::copy, (const char *)block.host.begin}, block.host, site);
                copy->dynamic_references++;
            }
            if (copy) define_whole(*copy, site, linked_name), copy->is_exposed = true;
            block.shift = copy ? copy->shift : 0;
            const auto first = pointers.lower_bound(block.host.begin), end = pointers.lower_bound(block.host.end);
            if (first != end) block.watched = {first->first, std::prev(end)->first + std::prev(end)->second};
            if (block.is_own) block.watched = block.host;
            blocks.push_back(std::move(block));
        }
    }

    // Calls `use` with the host's bytes of each pointer in the block, and their place among the watched ones.
    template <class Use> void each_pointer(const LinkedBlock &block, Use use) {
        for (auto at = pointers.lower_bound(block.host.begin); at != pointers.end() && at->first < block.host.end; ++at)
            use((char *)at->first, at->second, at->first - block.watched.begin);
    }

    size_t on_device(size_t address) const {
        const auto ends_before = [&](const LinkedBlock &block) { return block.host.end <= address; };
        const auto block = std::partition_point(blocks.begin(), blocks.end(), ends_before);
        return address + (block != blocks.end() && block->host.begin <= address ? block->shift : 0);
    }

    // An empty section may start where its array ends.
    size_t on_host(size_t address) const {
        const auto after = by_device_address.upper_bound(address);
        const LinkedBlock *const block = after == by_device_address.begin() ? nullptr : std::prev(after)->second;
        return block && address - block->shift <= block->host.end ? address - block->shift : address;
    }

    void move(const LinkedBlock &block, std::vector<char> &bytes, cudaMemcpyKind direction) const {
        const Extent buffer = {(size_t)bytes.data(), (size_t)bytes.data() + bytes.size()};
        if (block.shift)
            transfer_verbatim(direction, buffer, block.watched.begin + block.shift - buffer.begin, site, linked_name,
                              nullptr);
        else if (direction == cudaMemcpyHostToDevice)
            memcpy((char *)block.watched.begin, bytes.data(), bytes.size());
        else
            memcpy(bytes.data(), (const char *)block.watched.begin, bytes.size());
    }

    void send(LinkedBlock &block) {
        if (!block.watched.size()) return;
        block.given.assign((const char *)block.watched.begin, (const char *)block.watched.end);
        if (!block.is_own) {
            move(block, block.given, cudaMemcpyDeviceToHost);
            block.before = block.given;
        }
        each_pointer(block, [&](const char *pointer, size_t bytes, size_t place) {
            const size_t address = on_device(*(const size_t *)pointer);
            memcpy(&block.given[place], pointer, bytes);
            memcpy(&block.given[place], &address, sizeof address);
        });
        if (block.given != block.before) move(block, block.given, cudaMemcpyHostToDevice);
    }

    // Only what has changed goes back, since the host's own code may have run instead of the kernels.
    void receive(LinkedBlock &block) {
        if (!block.watched.size() || (!changes_pointers && block.given == block.before)) return;
        std::vector<char> now(block.given.size());
        move(block, now, cudaMemcpyDeviceToHost);
        each_pointer(block, [&](char *pointer, size_t bytes, size_t place) {
            if (!memcmp(&now[place], &block.given[place], bytes)) {
                if (!block.is_own) memcpy(&now[place], &block.before[place], bytes);
                return;
            }
            memcpy(pointer, &now[place], bytes);
            *(size_t *)pointer = on_host(*(size_t *)pointer);
            memcpy(&now[place], pointer, bytes);
            memcpy(&block.given[place], pointer, bytes);
            if (block.shift) forget_attachments(Extent{(size_t)pointer, (size_t)pointer + bytes}.shifted(block.shift));
        });
        if (!block.is_own) return move(block, now, cudaMemcpyHostToDevice);
        for (size_t at = 0; at < now.size(); at++)
            if (now[at] != block.given[at]) ((char *)block.host.begin)[at] = now[at];
        verify::note_download(block.host);
    }

    const std::vector<LinkedComponent> components;
    std::vector<Objects> pending;
    // The address and the bytes of each.
    std::map<size_t, size_t> pointers;
    // In the order of their host addresses.
    std::vector<LinkedBlock> blocks;
    std::map<size_t, const LinkedBlock *> by_device_address;
    std::string file, procedure;
    Site site = {};
    DataTable *table = nullptr;
    bool changes_pointers = false;
};

// A region that runs on the host may call a procedure that has another.
thread_local auto &open_links = *new std::list<Links>;

}  // namespace

bool is_linked(size_t address) { return !open_links.empty() && open_links.back().reach(address); }

}  // namespace acc2cu

extern "C" {

void acc2cu_begin_links(int count, const int64_t *table) {
    const auto *const components = (const acc2cu::LinkedComponent *)table;
    acc2cu::open_links.emplace_back(std::vector(components, components + count));
}

void acc2cu_link_layout(const acc2cu::SectionLayout *layout, int type) {
    acc2cu::Objects root{(size_t)layout->addresses[0], (size_t)layout->element_bytes, type};
    for (int d = 0; d < layout->rank; d++) root.dimensions.push_back({0, layout->extents[d], layout->step(d)});
    acc2cu::open_links.back().add_root(std::move(root));
}

void acc2cu_send_links(const char *file, const char *procedure, int line, int changes_pointers) {
    acc2cu::open_links.back().place(file, procedure, line, changes_pointers);
}

void acc2cu_end_links() {
    acc2cu::open_links.back().bring_back();
    acc2cu::open_links.pop_back();
}
}
