/* adamant case 1
about = "An update of structures of three-component vectors"

[memory.particles]
type = "float"
size = 3145728
data = """repeat
    0.9 0.05 0.3 0   0.5 -1 0.2 0   2 0.1 0 0
    0.1 0.8 0.7 0    1 0.3 -2 0     1 0.5 0 0"""
absolute = 1e-3

[[launch]]
kernel = "advance"
global = 262144
local = 256
args = ["particles", "float 0.01"]
*/
typedef struct {
    float3 place, speed;
    float mass, age;
} Particle;

kernel void advance(global Particle *particles, float dt)
{
    Particle p = particles[get_global_id(0)];
    p.speed += dt * ((float3)(0, -9.8f, 0) - p.speed * length(p.speed) / (p.mass + 1));
    p.place += dt * p.speed;
    if (p.place.y < 0.1f)
        p.speed.y *= -0.8f;
    p.age += dt;
    particles[get_global_id(0)] = p;
}
