/* adamant case 1
about = "A cut diamond among glazed spheres, traced through a distance field. Save it with --png."

[memory.picture]
image = "2d"
order = "rgba"
type = "unorm_int8"
size = [1280, 720]
access = "write_only"

[[launch]]
kernel = "render"
global = [1280, 720]
args = ["picture"]
*/
#define SUN ((float3)(-0.60f, 0.64f, -0.48f))
#define FAR 40.0f
#define SPHERES 11

typedef struct {
    float distance;
    float3 colour;
    float gloss;
} Surface;

// Turns a point into the first of `count` equal sectors about the y axis, and gives its sector.
float3 fold(float3 p, float count, float turn, float *sector)
{
    float width = 2 * M_PI_F / count;
    *sector = rint(atan2(p.z, p.x) / width - turn);
    float angle = (*sector + turn) * width, c = cos(angle), s = sin(angle);
    return (float3)(c * p.x + s * p.z, p.y, c * p.z - s * p.x);
}

// A brilliant: a table, and two rings of facets each above and below the girdle.
float diamond(float3 p)
{
    float sector;
    p.y -= 1.42f;
    float3 a = fold(p, 8, 0.2f, &sector), b = fold(p, 8, 0.7f, &sector);
    float crown = fmax(0.56f * a.x + 0.83f * a.y - 0.74f, 0.69f * b.x + 0.72f * b.y - 0.88f);
    float pavilion = fmax(0.70f * a.x - 0.71f * a.y - 0.95f, 0.75f * b.x - 0.66f * b.y - 0.97f);
    return fmax(fmax(crown, pavilion), p.y - 0.44f);
}

Surface scene(float3 p)
{
    float sector;
    float3 q = fold(p, SPHERES, 0.25f, &sector);
    float sphere = length(q - (float3)(2.6f, 0.42f, 0)) - 0.42f;
    float gem = diamond(p);
    if (p.y < fmin(sphere, gem)) {
        float ring = fabs(fmod(length(p.xz), 0.65f) - 0.325f);
        float inlay = smoothstep(0.30f, 0.315f, ring);
        return (Surface){p.y, mix((float3)(0.035f, 0.04f, 0.06f), (float3)(0.5f, 0.3f, 0.1f), inlay), 0.16f};
    }
    if (gem < sphere)
        return (Surface){gem, (float3)(0.03f, 0.16f, 0.30f), 0.62f};
    float3 hue = 0.5f + 0.5f * cos(2 * M_PI_F * (sector / SPHERES + (float3)(0, 0.33f, 0.67f)));
    return (Surface){sphere, 0.8f * hue * hue + 0.02f, 0.07f};
}

float march(float3 origin, float3 ray)
{
    float t = 0;
    for (int step = 0; step < 128 && t < FAR; step++) {
        float distance = scene(origin + t * ray).distance;
        if (distance < 0.0004f * (1 + t))
            return t;
        t += distance;
    }
    return fmin(t, FAR);
}

// The nearer a ray to the sun passes to anything, the deeper the penumbra.
float sunlight(float3 p)
{
    float light = 1, t = 0.03f;
    for (int step = 0; step < 32 && t < 5 && light > 0; step++) {
        float distance = scene(p + t * SUN).distance;
        light = fmin(light, 10 * distance / t);
        t += fmax(distance, 0.02f);
    }
    return clamp(light, 0.0f, 1.0f);
}

float3 normal_at(float3 p)
{
    float3 sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        float3 side = 2 * convert_float3(((int3)(corner + 3, corner, 2 * corner) >> 1) & 1) - 1;
        sum += side * scene(p + 0.001f * side).distance;
    }
    return normalize(sum);
}

float3 sky(float3 ray)
{
    float height = fmax(ray.y, 0.0f), sun = fmax(dot(ray, SUN), 0.0f);
    float3 dusk = mix((float3)(0.03f, 0.09f, 0.30f), (float3)(1.1f, 0.45f, 0.22f), exp(-9 * height));
    return dusk + (float3)(1.0f, 0.85f, 0.7f) * (1.6f * pown(sun, 6) + 30 * pown(sun, 200));
}

float3 trace(float3 origin, float3 ray)
{
    float3 colour = 0;
    float share = 1;
    for (int bounce = 0; bounce < 3; bounce++) {
        float t = march(origin, ray);
        if (t >= FAR)
            break;
        float3 p = origin + t * ray, normal = normal_at(p);
        Surface surface = scene(p);
        origin = p + 0.004f * (1 + t) * normal;

        float haze = smoothstep(6.0f, FAR, t);
        float sun = fmax(dot(normal, SUN), 0.0f) * sunlight(origin);
        float3 light = sun * (float3)(2.4f, 2.1f, 1.7f) + (0.6f + 0.4f * normal.y) * (float3)(0.3f, 0.36f, 0.55f);
        float mirror = mix(surface.gloss, 1.0f, pown(1 - fabs(dot(normal, ray)), 5));
        colour += share * mix((1 - mirror) * surface.colour * light, sky(ray), haze);
        share *= mirror * (1 - haze);
        ray -= 2 * dot(normal, ray) * normal;
    }
    return colour + share * sky(ray);
}

kernel void render(write_only image2d_t picture)
{
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 size = convert_float2(get_image_dim(picture));
    float3 eye = (float3)(0, 2.3f, -7.2f), ahead = normalize((float3)(0, 0.72f, 0) - eye);
    float3 right = (float3)(1, 0, 0), up = cross(ahead, right);

    float3 sum = 0;
    for (int sample = 0; sample < 2; sample++) {
        float2 at = (convert_float2(pixel) + 0.25f + 0.5f * sample - size / 2) / size.y;
        float3 colour = trace(eye, normalize(1.65f * ahead + at.x * right - at.y * up));
        sum += 1 - exp(-1.5f * colour);
    }
    write_imagef(picture, pixel, (float4)(sqrt(sum / 2), 1));
}
